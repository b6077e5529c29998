//! The search field and its list of results.

use std::sync::Arc;

use egui::text::{CCursor, CCursorRange};
use egui::{Event, EventFilter, Key, Modifiers, Popup, Response, RichText, ScrollArea, TextEdit, Ui};

use crate::analysis::Analysis;
use crate::scene::Item;
use crate::search::{Found, Hit, Index, Results};
use crate::ui::action::Action;
use crate::ui::derived::{Derived, Identity};
use crate::ui::icons::Icon;
use crate::ui::theme::Tokens;
use crate::ui::widgets::{self, Row, TALL_ROW_HEIGHT};

const LIST_WIDTH: f32 = 460.0;
const LISTED_ROWS: f32 = 9.5;

#[derive(Default)]
pub struct SearchBox {
    query: String,
    index: Derived<Identity<Analysis>, Arc<Index>>,
    /// The search under way.
    search: Derived<String, Results>,
    /// Those of the last search that ended, which stay in sight meanwhile.
    results: Results,
    matches: Arc<[Item]>,

    /// The hit that the user last went to.
    current: Option<usize>,
    is_open: bool,
    wants_focus: bool,
    /// Where to go once the results are there.
    pending: Option<Move>,
}

#[derive(Clone, Copy, PartialEq)]
enum Move {
    /// To the first hit, if the text turns out to be a runtime's message.
    Land,
    Step {
        forward: bool,
    },
}

impl SearchBox {
    pub fn focus(&mut self) {
        self.wants_focus = true;
    }

    /// As if the text had been pasted. An empty one ends the search.
    pub fn set_query(&mut self, text: impl Into<String>) {
        self.query = text.into();
        (self.is_open, self.pending) = (!self.query.is_empty(), Some(Move::Land));
    }

    /// What to light on the graph. Valid for the analysis last given to [`Self::show`].
    pub fn matches(&self) -> Arc<[Item]> {
        self.matches.clone()
    }

    pub fn is_busy(&self) -> bool {
        self.index.is_busy() || self.search.is_busy()
    }

    pub fn show(&mut self, ui: &mut Ui, analysis: &Arc<Analysis>, width: f32, actions: &mut Vec<Action>) {
        let field = self.field(ui, width);
        self.refresh(ui, analysis, field.has_focus());
        if !self.is_busy() {
            self.go(analysis, actions);
        }
        if self.is_open && !self.query.trim().is_empty() {
            let popup = Popup::from_response(&field).align(egui::RectAlign::BOTTOM_END).gap(4.0).width(LIST_WIDTH);
            let list = popup.show(|ui| self.list(ui, analysis, actions));
            self.is_open &= !(field.clicked_elsewhere() && list.is_some_and(|list| list.response.clicked_elsewhere()));
        }
    }

    fn field(&mut self, ui: &mut Ui, width: f32) -> Response {
        let id = ui.make_persistent_id("search");
        if ui.memory(|memory| memory.has_focus(id)) && self.take_keys(ui) {
            ui.memory_mut(|memory| memory.surrender_focus(id));
        }
        let tally = match (self.current, self.results.hits.len()) {
            _ if self.query.trim().is_empty() || self.index.is_busy() => String::new(),
            (Some(current), count) => format!("{} of {count}", current + 1),
            (None, count) => count.to_string(),
        };
        let keys = EventFilter { horizontal_arrows: true, vertical_arrows: true, escape: true, ..Default::default() };
        let edit = TextEdit::singleline(&mut self.query).id(id).desired_width(width).event_filter(keys);
        let edit = edit.margin(egui::Margin { left: 24, right: 6, top: 3, bottom: 3 });
        let tally = RichText::new(tally).small().color(Tokens::of(ui).weak);
        let field = ui.add(edit.hint_text("Search, or paste an error").suffix(tally)).accessible_name("Search");
        Icon::Search.paint(ui.painter(), field.rect.left_center() + egui::vec2(13.0, 0.0), Tokens::of(ui));
        if std::mem::take(&mut self.wants_focus) {
            field.request_focus();
            let mut state = TextEdit::load_state(ui.ctx(), id).unwrap_or_default();
            let all = CCursorRange::two(CCursor::new(0), CCursor::new(self.query.chars().count()));
            state.cursor.set_char_range(Some(all));
            state.store(ui.ctx(), id);
            self.is_open = true;
        }
        if field.changed() {
            let is_pasted = ui.input(|input| input.events.iter().any(|event| matches!(event, Event::Paste(_))));
            self.is_open = true;
            self.pending = self.pending.or(is_pasted.then_some(Move::Land));
        }
        self.is_open |= field.clicked();
        field
    }

    /// Returns whether the user has left the search.
    fn take_keys(&mut self, ui: &Ui) -> bool {
        let pressed = |modifiers, key| ui.input_mut(|input| input.consume_key(modifiers, key));
        for (modifiers, key, forward) in [
            (Modifiers::SHIFT, Key::Enter, false),
            (Modifiers::NONE, Key::Enter, true),
            (Modifiers::NONE, Key::ArrowUp, false),
            (Modifiers::NONE, Key::ArrowDown, true),
        ] {
            if pressed(modifiers, key) {
                // Enter puts the list away, since it hides the inspector.
                (self.pending, self.is_open) = (Some(Move::Step { forward }), key != Key::Enter);
            }
        }
        let has_left = pressed(Modifiers::NONE, Key::Escape);
        if has_left {
            self.set_query("");
        }
        has_left
    }

    fn refresh(&mut self, ui: &Ui, analysis: &Arc<Analysis>, has_focus: bool) {
        let is_empty = self.query.trim().is_empty();
        if is_empty || !self.index.is_for(&Identity::of(analysis)) {
            self.search = Derived::default();
            self.take(Results::default());
        }
        if has_focus || !is_empty || self.index.is_busy() {
            let indexed = analysis.clone();
            self.index.update(ui.ctx(), Identity::of(analysis), move |_| Ok(Arc::new(Index::new(&indexed))));
        }
        if let Some(index) = self.index.get().filter(|_| !is_empty).cloned() {
            let (analysis, query) = (analysis.clone(), self.query.clone());
            if self.search.update(ui.ctx(), query.clone(), move |_| Ok(index.search(&analysis, &query))) {
                let results = self.search.get_mut().map(std::mem::take);
                self.take(results.unwrap_or_default());
                // The tally in the field is drawn before the results are known.
                ui.ctx().request_repaint();
            }
        }
    }

    fn take(&mut self, results: Results) {
        self.matches = results.hits.iter().filter_map(item).collect();
        (self.results, self.current) = (results, None);
    }

    fn go(&mut self, analysis: &Analysis, actions: &mut Vec<Action>) {
        let count = self.results.hits.len();
        let position = match (self.pending.take(), self.current) {
            (None, _) => return,
            (Some(_), _) if count == 0 => {
                self.is_open = true;
                return;
            }
            (Some(Move::Land), _) if !self.results.is_message => return,
            (Some(Move::Land), _) => {
                self.is_open = count > 1 || self.results.advice().is_some();
                0
            }
            (Some(Move::Step { forward: true }), current) => current.map_or(0, |current| (current + 1) % count),
            (Some(Move::Step { forward: false }), current) => (current.unwrap_or(0) + count - 1) % count,
        };
        self.visit(analysis, position, actions);
    }

    fn visit(&mut self, analysis: &Analysis, position: usize, actions: &mut Vec<Action>) {
        let hit = &self.results.hits[position];
        self.current = Some(position);
        actions.extend(hit.finding.map(Action::ShowFinding).or(item(hit).map(Action::Reveal)));
        if self.results.is_message {
            actions.push(Action::Notify(format!("{}: {}", hit.found.name(analysis), hit.reason(analysis))));
        }
    }

    fn list(&mut self, ui: &mut Ui, analysis: &Analysis, actions: &mut Vec<Action>) {
        ui.set_width(LIST_WIDTH);
        let advice = if self.is_busy() && self.results.hits.is_empty() {
            Some("Searching…".to_owned())
        } else {
            self.results.advice()
        };
        let heading = self.results.is_message.then(|| "Where this message points, likeliest first".to_owned());
        if let Some(text) = advice.or(heading) {
            egui::Frame::new().inner_margin(6).show(ui, |ui| widgets::weak(ui, text));
        }
        let count = self.results.hits.len();
        let shown = ui.make_persistent_id("shown hit");
        let before = ui.data_mut(|data| std::mem::replace(data.get_temp_mut_or_default(shown), self.current));
        let follow = (before != self.current).then(|| self.current.unwrap_or(0));
        let height = TALL_ROW_HEIGHT * LISTED_ROWS.min(count as f32);
        let mut clicked = None;
        ui.spacing_mut().item_spacing.y = 0.0;
        let list = ScrollArea::vertical().id_salt(&self.query).min_scrolled_height(height).max_height(height);
        list.show_rows(ui, TALL_ROW_HEIGHT, count, |ui, rows| {
            widgets::scroll_to_row(ui, follow, rows.start, TALL_ROW_HEIGHT);
            for position in rows {
                let hit = &self.results.hits[position];
                let row = Row {
                    title: &hit.found.name(analysis),
                    aside: hit.found.kind(analysis),
                    detail: Some(&hit.reason(analysis)),
                    badge: hit.finding.map(|finding| Icon::Severity(analysis.findings[finding].severity)),
                    selected: self.current == Some(position),
                    ..Row::default()
                };
                if ui.push_id(position, |ui| row.show(ui)).inner.clicked() {
                    clicked = Some(position);
                }
            }
        });
        if let Some(position) = clicked {
            self.is_open = false;
            self.visit(analysis, position, actions);
        }
    }
}

fn item(hit: &Hit) -> Option<Item> {
    match hit.found {
        Found::Op(op) => Some(Item::Op(op)),
        Found::Tensor(tensor) => Some(Item::Tensor(tensor)),
        Found::File => None,
    }
}
