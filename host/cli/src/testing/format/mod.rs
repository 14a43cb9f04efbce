//! The case file, and how it is read. Start with [`Case::read`].

mod case;
mod file;
mod find;
mod schema;
mod step;

pub use case::Case;
pub use file::pointer_of;
pub use find::find;
pub use schema::{
    Admit, CASE_VERSION, Expect, ExpectedEvent, ExpectedFailure, RecordedCall, RecordedRead,
    Script, ScriptedAnswer,
};
pub use step::{Step, StepAction};
