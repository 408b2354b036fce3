//! Learning what became of an encoder's commands.

/// Whether an encoder's commands ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SubmissionStatus {
    Finished,
    Dropped,
}

/// Calls `report` once, when the GPU has finished `encoder`'s commands or the host has dropped them.
///
/// `report` must not own a `Queue`, which would then own itself.
pub(crate) fn on_outcome(
    encoder: &wgpu::CommandEncoder,
    report: impl FnOnce(SubmissionStatus) + Send + 'static,
) {
    /// wgpu drops a callback uncalled when its command buffer is dropped.
    struct Guard<F: FnOnce(SubmissionStatus)>(Option<F>, SubmissionStatus);

    impl<F: FnOnce(SubmissionStatus)> Drop for Guard<F> {
        fn drop(&mut self) {
            if let Some(report) = self.0.take() {
                report(self.1);
            }
        }
    }

    let mut guard = Guard(Some(report), SubmissionStatus::Dropped);
    encoder.on_submitted_work_done(move || {
        guard.1 = SubmissionStatus::Finished;
        drop(guard);
    });
}
