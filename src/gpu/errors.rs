//! Catching wgpu's errors. Native scopes are ready at once, and a browser's some frames later.

use std::{
    collections::VecDeque,
    pin::Pin,
    sync::{Mutex, MutexGuard, PoisonError},
    task::{Context, Poll, Waker},
};

use crate::{Error, Result};

type Outcome = Pin<Box<dyn Future<Output = Option<wgpu::Error>> + Send>>;

#[derive(Default)]
struct Awaited {
    /// In the order in which they resolve.
    outcomes: VecDeque<Outcome>,
    first_error: Option<Error>,
}

#[derive(Default)]
pub(super) struct Errors(Mutex<Awaited>);

impl std::fmt::Debug for Errors {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("Errors")
    }
}

fn poll(outcome: &mut (impl Future<Output = Option<wgpu::Error>> + Unpin)) -> Poll<Option<Error>> {
    let convert = |error| match error {
        wgpu::Error::Validation { description, .. } => Error::Invalid(description),
        error => Error::Gpu(error.to_string()),
    };
    Pin::new(outcome).poll(&mut Context::from_waker(Waker::noop())).map(|error| error.map(convert))
}

impl Errors {
    pub fn catch<T>(&self, device: &wgpu::Device, work: impl FnOnce() -> Result<T>) -> Result<T> {
        use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};
        let scopes = [Validation, Internal, OutOfMemory].map(|f| device.push_error_scope(f));
        let result = work();
        let mut caught = None;
        for scope in scopes.into_iter().rev() {
            let mut outcome = scope.pop();
            match poll(&mut outcome) {
                Poll::Ready(error) => caught = caught.or(error),
                Poll::Pending => self.resolved().outcomes.push_back(Box::pin(outcome)),
            }
        }
        caught.map_or(result, Err)
    }

    pub fn late(&self) -> Result<()> {
        self.resolved().first_error.clone().map_or(Ok(()), Err)
    }

    /// Takes in the outcomes that have arrived.
    fn resolved(&self) -> MutexGuard<'_, Awaited> {
        let mut awaited = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        while let Some(Poll::Ready(error)) = awaited.outcomes.front_mut().map(poll) {
            awaited.outcomes.pop_front();
            awaited.first_error = awaited.first_error.take().or(error);
        }
        awaited
    }
}
