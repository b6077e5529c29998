//! Maps a file into memory so that losing the file's end cannot kill the process.
//!
//! Windows refuses to shorten a mapped file. Unix allows it, and raises SIGBUS at the next read of a page that is gone,
//! as it does when the disk fails or is unplugged. The handler here puts zeros in the map's place and lets the read go
//! on. Whoever reads must ask [`is_lost`] afterwards, and throw the result away if so.

#![allow(unsafe_code, reason = "mapping is the only way to skip gigabytes of weights for free")]

use std::fs::File;
use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use memmap2::Mmap;

struct Region {
    addresses: std::ops::Range<usize>,
    is_lost: bool,
}

/// Every live map. No mapped byte is read while this is locked, so the handler never interrupts the lock's holder.
fn regions() -> MutexGuard<'static, Vec<Region>> {
    static REGIONS: Mutex<Vec<Region>> = Mutex::new(Vec::new());
    REGIONS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A map that is among the [`regions`] for as long as it exists.
struct Listed(Mmap);

impl AsRef<[u8]> for Listed {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Drop for Listed {
    fn drop(&mut self) {
        regions().retain(|region| region.addresses.start != self.0.as_ptr().addr());
    }
}

pub fn map(file: &File) -> io::Result<Bytes> {
    #[cfg(unix)]
    handler::install();
    // SAFETY: the addresses stay readable whatever becomes of the file. Another process can still change the bytes;
    // readers check every access, and `Source` voids whatever was made from a file that changed.
    let map = unsafe { Mmap::map(file) }?;
    let start = map.as_ptr().addr();
    regions().push(Region { addresses: start..start + map.len(), is_lost: false });
    Ok(Bytes::from_owner(Listed(map)))
}

/// Whether these are the bytes of a map that has been replaced with zeros.
pub fn is_lost(bytes: &[u8]) -> bool {
    regions().iter().any(|region| region.is_lost && region.addresses.contains(&bytes.as_ptr().addr()))
}

#[cfg(unix)]
mod handler {
    use std::ffi::{c_int, c_void};
    use std::sync::OnceLock;
    use std::{mem, ptr};

    use libc::{MAP_ANON, MAP_FAILED, MAP_FIXED, MAP_PRIVATE, PROT_READ, SA_ONSTACK, SA_SIGINFO, SIGBUS};

    /// What handled the signal before, such as Rust's report of a stack overflow.
    static PREVIOUS: OnceLock<libc::sigaction> = OnceLock::new();

    pub fn install() {
        // SAFETY: zeros are a valid `sigaction`, and the handler has the signature that `SA_SIGINFO` asks for.
        PREVIOUS.get_or_init(|| unsafe {
            let [mut action, mut previous]: [libc::sigaction; 2] = mem::zeroed();
            action.sa_sigaction = (on_bus_error as *const ()).addr();
            action.sa_flags = SA_SIGINFO | SA_ONSTACK;
            libc::sigaction(SIGBUS, &action, &mut previous);
            previous
        });
    }

    /// On return, the instruction that faulted runs again: on zeros, or else into the previous handler.
    extern "C" fn on_bus_error(_: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
        // SAFETY: the system passes a valid `siginfo_t`.
        let address = unsafe { (*info).si_addr() };
        if !replace_with_zeros(address)
            && let Some(previous) = PREVIOUS.get()
        {
            // SAFETY: this action came from the system.
            unsafe { libc::sigaction(SIGBUS, previous, ptr::null_mut()) };
        }
    }

    fn replace_with_zeros(address: *mut c_void) -> bool {
        let mut regions = super::regions();
        let Some(region) = regions.iter_mut().find(|region| region.addresses.contains(&address.addr())) else {
            return false;
        };
        region.is_lost = true;
        let (start, length) = (address.with_addr(region.addresses.start), region.addresses.len());
        // SAFETY: these addresses are one of our maps, which cannot be unmapped while the list is locked.
        unsafe { libc::mmap(start, length, PROT_READ, MAP_FIXED | MAP_PRIVATE | MAP_ANON, -1, 0) != MAP_FAILED }
    }
}
