//! Notices that a model's files were written again, and waits until they stop changing.

use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, SystemTime};

const INTERVAL: Duration = Duration::from_millis(400);

/// Size and time of each file; `None` for one that is missing.
type Stamps = Vec<Option<(u64, SystemTime)>>;

/// The state of some files at one moment.
#[derive(Clone)]
pub struct Snapshot {
    files: Vec<PathBuf>,
    stamps: Stamps,
}

impl Snapshot {
    pub fn of(files: Vec<PathBuf>) -> Self {
        Self { stamps: stamps(&files), files }
    }

    /// Adds the files not yet covered. Those that are keep their earlier stamps.
    pub fn extend(&mut self, files: impl IntoIterator<Item = PathBuf>) {
        let known: std::collections::HashSet<_> = self.files.iter().collect();
        let added = Self::of(files.into_iter().filter(|file| !known.contains(file)).collect());
        self.files.extend(added.files);
        self.stamps.extend(added.stamps);
    }
}

fn stamps(files: &[PathBuf]) -> Stamps {
    let stamp = |file: &PathBuf| {
        let metadata = file.metadata().ok()?;
        Some((metadata.len(), metadata.modified().ok()?))
    };
    files.iter().map(stamp).collect()
}

/// Decides, from one look after another, when a change has come to rest.
struct Settling {
    reported: Stamps,
    last: Stamps,
}

impl Settling {
    fn has_settled(&mut self, now: Stamps) -> bool {
        let model_exists = now.first().is_some_and(Option::is_some);
        let settled = model_exists && now == self.last && now != self.reported;
        if settled {
            self.reported.clone_from(&now);
        }
        self.last = now;
        settled
    }
}

/// Polls on a thread of its own, so that an idle window draws nothing. Stops when dropped.
pub struct Watch {
    changes: Receiver<()>,
    _keep_running: Sender<()>,
}

impl Watch {
    pub fn start(ctx: &egui::Context, Snapshot { files, stamps: loaded }: Snapshot) -> Self {
        let (changed, changes) = mpsc::channel();
        let (keep_running, running) = mpsc::channel();
        let ctx = ctx.clone();
        std::thread::spawn(move || {
            let mut settling = Settling { reported: loaded.clone(), last: loaded };
            while running.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                if settling.has_settled(stamps(&files)) && changed.send(()).is_ok() {
                    ctx.request_repaint();
                }
            }
        });
        Self { changes, _keep_running: keep_running }
    }

    /// Whether a change has come to rest since the last call.
    pub fn take_change(&self) -> bool {
        self.changes.try_iter().count() > 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_is_reported_once_and_only_at_rest() {
        let sized = |size: Option<u64>| vec![size.map(|size| (size, SystemTime::UNIX_EPOCH))];
        let mut settling = Settling { reported: sized(Some(9)), last: sized(Some(9)) };
        let looks = [Some(9), None, None, Some(2), Some(5), Some(5), Some(5)];
        let reports = looks.map(|size| settling.has_settled(sized(size)));
        assert_eq!(reports, [false, false, false, false, false, true, false]);
    }
}
