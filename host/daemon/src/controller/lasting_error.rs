//! An error that a loop meets again and again.

#[derive(Default)]
pub struct LastingError(Option<String>);

impl LastingError {
    /// Logs the error, unless it is the one of last time.
    pub fn set(&mut self, error: Option<String>) {
        if let Some(why) = error.as_ref().filter(|_| error != self.0) {
            tracing::warn!("{why}");
        }
        self.0 = error;
    }
}
