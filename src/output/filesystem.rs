//! File operations whose behaviour differs between Linux, macOS and Windows, or on network shares and exFAT.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use same_file::Handle;

/// `path` with more text after its whole name.
pub(crate) fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// A file's name without its extension.
pub(crate) fn stem(path: impl AsRef<Path>) -> String {
    path.as_ref().file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

pub(crate) fn remove_if_present(path: &Path) -> io::Result<()> {
    fs::remove_file(path).or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

/// Locks the file at `path` until the handle is dropped or the process ends. Where the disk has no locks, it goes on
/// without one.
pub(super) fn lock(path: &Path) -> io::Result<Handle> {
    // Windows cannot lock a file that is open only for appending.
    let file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
    if let Err(TryLockError::WouldBlock) = file.try_lock() {
        return Err(ErrorKind::WouldBlock.into());
    }
    // A run that was just ending may have removed the file between our opening and locking it.
    let handle = Handle::from_file(file)?;
    if Handle::from_path(path).is_ok_and(|named| named == handle) {
        Ok(handle)
    } else {
        Err(ErrorKind::WouldBlock.into())
    }
}

/// Waits until a file's contents are on the disk, if the disk can tell.
pub(super) fn sync(path: &Path) -> io::Result<()> {
    // On macOS this is F_FULLFSYNC, which network shares refuse in several ways.
    #[cfg(unix)]
    const UNSUPPORTED: [i32; 5] = [libc::ENOTSUP, libc::EOPNOTSUPP, libc::ENOSYS, libc::EINVAL, libc::ENOTTY];
    // ERROR_INVALID_FUNCTION and ERROR_NOT_SUPPORTED.
    #[cfg(windows)]
    const UNSUPPORTED: [i32; 2] = [1, 50];

    // Windows flushes only a file that is open for writing.
    match File::options().write(true).open(path)?.sync_data() {
        Err(error) if error.raw_os_error().is_some_and(|code| UNSUPPORTED.contains(&code)) => Ok(()),
        synced => synced,
    }
}

/// Renames a file, over any that has the new name. On Windows, virus scanners and the search indexer hold a new file
/// open for a moment, so a failure there is retried for two seconds.
pub(super) fn rename(from: &Path, to: &Path) -> io::Result<()> {
    let retries = if cfg!(windows) { 20 } else { 0 };
    for _ in 0..retries {
        if fs::rename(from, to).is_ok() {
            return Ok(());
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    fs::rename(from, to)
}

/// Windows does not replace a file that is read-only, or open in a program such as QGIS. This finds that out before
/// the work starts.
#[cfg(windows)]
pub(super) fn check_replaceable(path: &Path) -> io::Result<()> {
    use std::os::windows::fs::OpenOptionsExt;

    const DELETE_ACCESS: u32 = 0x1_0000;
    const ERROR_SHARING_VIOLATION: i32 = 32;

    if path.metadata().is_ok_and(|old| old.permissions().readonly()) {
        return Err(io::Error::new(ErrorKind::PermissionDenied, "it is read-only, so it cannot be replaced"));
    }
    match File::options().access_mode(DELETE_ACCESS).open(path) {
        Err(error) if error.raw_os_error() == Some(ERROR_SHARING_VIOLATION) => Err(io::Error::new(
            ErrorKind::ResourceBusy,
            "it is open in another program, such as QGIS; close it there, or choose another name",
        )),
        _ => Ok(()),
    }
}

/// Unix replaces any file in a folder that may be written.
#[cfg(unix)]
pub(super) fn check_replaceable(_: &Path) -> io::Result<()> {
    Ok(())
}

/// Gives `new` the mode, group and owner of the file `old` that it will replace, as far as the disk and the user's
/// rights allow.
#[cfg(unix)]
pub(super) fn copy_access(old: &Path, new: &Path) {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};

    let Ok(old) = old.metadata() else { return };
    chown(new, Some(old.uid()), None).ok();
    chown(new, None, Some(old.gid())).ok();
    // The old group's rights must not pass to another group.
    let same_group = new.metadata().is_ok_and(|new| new.gid() == old.gid());
    fs::set_permissions(new, fs::Permissions::from_mode(old.mode() & if same_group { 0o777 } else { 0o707 })).ok();
}

/// On Windows a file inherits its folder's access rights.
#[cfg(windows)]
pub(super) fn copy_access(_: &Path, _: &Path) {}

/// Closes a work folder to other users if they may not read the file `old` that it will replace.
#[cfg(unix)]
pub(super) fn hide_if_private(old: &Path, folder: &Path) {
    use std::os::unix::fs::PermissionsExt;

    if old.metadata().is_ok_and(|old| old.permissions().mode() & 0o044 != 0o044) {
        fs::set_permissions(folder, fs::Permissions::from_mode(0o700)).ok();
    }
}

#[cfg(windows)]
pub(super) fn hide_if_private(_: &Path, _: &Path) {}
