//! A value that is worked out in the background, and again whenever what it rests on changes.

use std::sync::{Arc, Weak};

use crate::ui::task::Task;
use crate::ui::theme::Tokens;
use crate::ui::widgets;
use crate::weights::Proceed;

/// Equal for the very same analysis or model, which it does not keep alive.
pub struct Identity<T>(Weak<T>);

impl<T> Identity<T> {
    pub fn of(shared: &Arc<T>) -> Self {
        Self(Arc::downgrade(shared))
    }

    /// Takes the identity of `shared`. True if that is a change.
    pub fn follow(&mut self, shared: &Arc<T>) -> bool {
        std::mem::replace(self, Self::of(shared)) != *self
    }
}

impl<T> Default for Identity<T> {
    fn default() -> Self {
        Self(Weak::new())
    }
}

impl<T> PartialEq for Identity<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0.ptr_eq(&other.0)
    }
}

pub struct Derived<K, T> {
    key: Option<K>,
    task: Option<Task<Result<T, String>>>,
    outcome: Option<Result<T, String>>,
}

impl<K, T> Default for Derived<K, T> {
    fn default() -> Self {
        Self { key: None, task: None, outcome: None }
    }
}

impl<K: PartialEq, T: Send + 'static> Derived<K, T> {
    /// Starts `job` if the key is new, which cancels any earlier one. True in the frame where the outcome arrives.
    pub fn update(
        &mut self,
        ctx: &egui::Context,
        key: K,
        job: impl FnOnce(Proceed) -> Result<T, String> + Send + 'static,
    ) -> bool {
        if !self.is_for(&key) {
            self.outcome = None;
        }
        self.revise(ctx, key, job)
    }

    /// As [`Self::update`], but the last outcome stays until the next arrives, so that typing makes nothing flicker.
    pub fn revise(
        &mut self,
        ctx: &egui::Context,
        key: K,
        job: impl FnOnce(Proceed) -> Result<T, String> + Send + 'static,
    ) -> bool {
        if !self.is_for(&key) {
            self.key = Some(key);
            self.task = Some(Task::staged(ctx, |progress| job(&|_| progress.reach("").is_ok())));
        }
        let Some(outcome) = self.task.as_ref().and_then(Task::poll) else { return false };
        (self.task, self.outcome) = (None, Some(outcome));
        true
    }

    pub fn is_for(&self, key: &K) -> bool {
        self.key.as_ref() == Some(key)
    }

    pub fn is_busy(&self) -> bool {
        self.task.is_some()
    }

    pub fn get(&self) -> Option<&T> {
        self.outcome.as_ref()?.as_ref().ok()
    }

    pub fn get_mut(&mut self) -> Option<&mut T> {
        self.outcome.as_mut()?.as_mut().ok()
    }

    /// The value. Until there is one, shows `waiting` or the error.
    pub fn show(&self, ui: &mut egui::Ui, waiting: &str) -> Option<&T> {
        match &self.outcome {
            None => drop(widgets::weak(ui, waiting)),
            Some(Err(error)) => drop(ui.colored_label(Tokens::of(ui).warning, widgets::sentence(error))),
            Some(Ok(_)) => {}
        }
        self.get()
    }
}
