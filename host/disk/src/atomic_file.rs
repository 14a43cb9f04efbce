//! Replaces a file so that neither a reader nor a crash meets half of it.

use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

pub const OWNER_ONLY: u32 = 0o600;

/// Writes `parts`, one after another, as the file at `path`. The umask narrows `mode`.
pub fn replace(path: &Path, parts: &[&[u8]], mode: u32) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    let mut file =
        tempfile::Builder::new().permissions(Permissions::from_mode(mode)).tempfile_in(folder)?;
    parts.iter().try_for_each(|part| file.write_all(part))?;
    file.as_file().sync_data()?;
    file.persist(path)?;
    Ok(())
}
