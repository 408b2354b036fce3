//! Giving a frame's command buffers to the host, which native builds make unsafe.
#![allow(unsafe_code)]

use crate::{Builds, Submissions};

impl Builds {
    /// Hands over the command buffers, for hosts that can use neither [`Builds::submit`] nor
    /// [`Builds::append_to`].
    ///
    /// # Safety
    /// Before the scene's next `prepare`, and before it is dropped, submit all of them in order;
    /// or drop all of them, and that frame's traces too. If wgpu rejects their submission, trace
    /// the scene no more. It does not tell us what became of them, and later builds rest on these.
    pub unsafe fn into_submissions(self) -> Submissions {
        self.take()
    }
}
