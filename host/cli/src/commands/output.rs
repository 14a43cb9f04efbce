//! What a command gives back: its data on stdout, and its exit status.

use std::io::{self, BufWriter, Write};

use anyhow::Result;

/// How a command ended, short of an error in its usage or input.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Fine,
    Failed,
}

impl Exit {
    pub fn failed_if(failed: bool) -> Self {
        if failed { Self::Failed } else { Self::Fine }
    }
}

/// Writes a command's data to stdout, with colours only on a terminal. A reader that has gone is no
/// error, and leaves the exit status to the command.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    write_to(anstream::stdout().lock(), write)
}

/// Writes to stdout like [`print()`], but untouched, as JSON and YAML must be.
pub fn print_data(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    write_to(io::stdout().lock(), write)
}

pub fn write_to(
    stream: impl Write,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let mut out = BufWriter::with_capacity(64 << 10, stream);
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(anyhow::Error::new(error).context("cannot write the output"))
        }
        _ => Ok(()),
    }
}
