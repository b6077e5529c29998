//! The scan of all weights for NaN, infinity and values beyond float16.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use egui::{ProgressBar, ScrollArea, Ui};

use crate::model::{Model, Severity};
use crate::scene::Item;
use crate::ui::action::Action;
use crate::ui::derived::{Derived, Identity};
use crate::ui::icons::Icon;
use crate::ui::widgets::{self, ROW_HEIGHT, Row};
use crate::weights::{self, Scan};

#[derive(Default)]
pub struct ScanPanel {
    scan: Derived<Identity<Model>, Scan>,
    /// Bytes read, and bytes to read.
    progress: Arc<[AtomicU64; 2]>,
    is_stopped: bool,
}

impl ScanPanel {
    pub fn is_busy(&self) -> bool {
        self.scan.is_busy()
    }

    /// The scan starts when the panel is first shown for a model.
    pub fn show(&mut self, ui: &mut Ui, model: &Arc<Model>, selected: Option<Item>, actions: &mut Vec<Action>) {
        if self.is_stopped {
            self.is_stopped = !ui.button("Scan the weights").clicked();
            return;
        }
        if !self.scan.is_for(&Identity::of(model)) {
            self.progress = Arc::default();
        }
        let (shared, progress) = (model.clone(), self.progress.clone());
        self.scan.update(ui.ctx(), Identity::of(model), move |proceed| {
            let [read, total] = &*progress;
            total.store(weights::scan_bytes(&shared), Ordering::Relaxed);
            let count = |bytes| {
                read.fetch_add(bytes, Ordering::Relaxed);
                proceed(bytes)
            };
            weights::scan(&shared, &count).map_err(|error| error.to_string())
        });
        if self.scan.is_busy() {
            ui.horizontal(|ui| self.show_progress(ui));
        } else if let Some(scan) = self.scan.show(ui, "") {
            outcome(ui, model, scan, selected, actions);
        }
    }

    fn show_progress(&mut self, ui: &mut Ui) {
        let [read, total] = self.progress.each_ref().map(|count| count.load(Ordering::Relaxed) as f32);
        ui.label("Scanning the weights");
        ui.add(ProgressBar::new(read / total.max(1.0)).desired_width(240.0).desired_height(8.0))
            .accessible_name("Scan progress");
        if ui.button("Stop").clicked() {
            *self = Self { is_stopped: true, ..Self::default() };
        }
        ui.ctx().request_repaint_after(Duration::from_millis(100));
    }
}

fn outcome(ui: &mut Ui, model: &Model, scan: &Scan, selected: Option<Item>, actions: &mut Vec<Action>) {
    ui.horizontal(|ui| {
        let is_complete = scan.unread.is_empty() && scan.tensors > 0;
        match scan.suspects.is_empty() {
            true if is_complete => Icon::Ok.show(ui),
            true => widgets::severity_icon(ui, Severity::Note),
            false => widgets::severity_icon(ui, Severity::Warning),
        };
        ui.add(egui::Label::new(scan.summary()).wrap());
    });
    ui.spacing_mut().item_spacing.y = 0.0;
    let list = ScrollArea::vertical().id_salt("suspects").auto_shrink(false).min_scrolled_height(0.0);
    list.show_rows(ui, ROW_HEIGHT, scan.suspects.len(), |ui, rows| {
        for suspect in &scan.suspects[rows] {
            let item = Item::Tensor(suspect.tensor);
            let row = Row {
                icon: Some(Icon::Severity(if suspect.nans > 0 { Severity::Error } else { Severity::Warning })),
                title: &model[suspect.tensor].name,
                aside: &suspect.describe(),
                selected: selected == Some(item),
                ..Row::default()
            };
            if ui.push_id(item, |ui| row.show(ui)).inner.clicked() {
                actions.push(Action::Reveal(item));
            }
        }
    });
}
