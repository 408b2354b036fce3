// All that runs when the sky changes, in order.

#import sky/copy
#import sky/levels
#import sky/table
