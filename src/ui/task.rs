//! Work that runs off the UI thread.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex, Weak};

/// As much as the main thread has on Linux, so that what `check` can read the window can too.
const STACK_BYTES: usize = 8 << 20;

/// A result being computed. The window repaints when it arrives; dropping the task discards it.
pub struct Task<T> {
    result: Receiver<T>,
    stage: Arc<Mutex<&'static str>>,
}

/// Lets a job name the stage it has reached, and learn that nobody wants its result.
pub struct Progress {
    stage: Weak<Mutex<&'static str>>,
}

impl Progress {
    /// Fails once the task has been dropped, so that `?` ends the job between stages.
    pub fn reach(&self, stage: &'static str) -> Result<(), String> {
        let shared = self.stage.upgrade().ok_or("cancelled")?;
        if let Ok(mut current) = shared.lock() {
            *current = stage;
        }
        Ok(())
    }
}

impl<T: Send + 'static> Task<T> {
    pub fn spawn(ctx: &egui::Context, job: impl FnOnce() -> T + Send + 'static) -> Self {
        Self::start(ctx, |_| job())
    }

    fn start(ctx: &egui::Context, job: impl FnOnce(&Progress) -> T + Send + 'static) -> Self {
        let (sender, result) = mpsc::channel();
        let stage = Arc::new(Mutex::new(""));
        let progress = Progress { stage: Arc::downgrade(&stage) };
        let ctx = ctx.clone();
        std::thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn(move || {
                if sender.send(job(&progress)).is_ok() {
                    ctx.request_repaint();
                }
            })
            .expect("the system can start a thread");
        Self { result, stage }
    }

    /// The result, once.
    pub fn poll(&self) -> Option<T> {
        self.result.try_recv().ok()
    }

    pub(super) fn stage(&self) -> &'static str {
        self.stage.lock().map_or("", |stage| *stage)
    }
}

impl<T: Send + 'static> Task<Result<T, String>> {
    /// Runs a job that reports its stages. A panic becomes an error, so the window never waits for ever.
    pub fn staged(ctx: &egui::Context, job: impl FnOnce(&Progress) -> Result<T, String> + Send + 'static) -> Self {
        Self::start(ctx, |progress| {
            catch_unwind(AssertUnwindSafe(|| job(progress)))
                .unwrap_or_else(|_| Err("opscope met a bug of its own; the details are on standard error".into()))
        })
    }
}

/// Frees a value on another thread. A large model is millions of allocations, which would stall a frame.
pub(super) fn discard(value: impl Send + 'static) {
    std::thread::spawn(move || drop(value));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dropped_task_stops_at_its_next_stage() {
        let (resume, paused) = mpsc::channel::<()>();
        let (report, outcome) = mpsc::channel();
        let task = Task::staged(&egui::Context::default(), move |progress| {
            paused.recv().ok();
            report.send(progress.reach("second")).map_err(|error| error.to_string())
        });
        drop(task);
        drop(resume);
        assert!(outcome.recv().unwrap().is_err());
    }

    #[test]
    fn a_panic_becomes_an_error() {
        let task = Task::<Result<(), String>>::staged(&egui::Context::default(), |_| panic!("on purpose"));
        assert!(task.result.recv().unwrap().unwrap_err().contains("bug"));
    }
}
