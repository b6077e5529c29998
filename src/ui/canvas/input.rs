//! Turns the mouse and the keys into camera moves and events.

use egui::{CursorIcon, EventFilter, Key, Modifiers, Response, Role, Sense, Ui, Vec2, WidgetInfo};

use super::steering::Steering;
use super::{Event, Screen};
use crate::layout::{Direction, Point};
use crate::scene::paint::Minimap;
use crate::scene::{GroupId, Hit, Item, Marks, Scene, Step, View};

/// How many pixels the pointer may miss a line by.
const TOLERANCE: f64 = 5.0;
/// Pixels panned by Shift and an arrow key.
const KEY_PAN: f64 = 80.0;

pub(super) struct Input<'a> {
    pub ui: &'a Ui,
    pub response: &'a Response,
    pub screen: Screen,
    pub scene: &'a Scene,
    pub marks: &'a Marks,
    pub steering: &'a mut Steering,
}

fn pixels(delta: Vec2) -> Point {
    Point::new(delta.x.into(), delta.y.into())
}

impl Input<'_> {
    pub fn move_camera(&mut self, minimap: Option<Minimap>) {
        if let Some(minimap) = minimap {
            let map = self.ui.interact(
                self.screen.rect(minimap.rect),
                self.response.id.with("minimap"),
                Sense::CLICK | Sense::DRAG,
            );
            map.widget_info(|| WidgetInfo::labeled(Role::Image, true, "Minimap"));
            if let Some(pointer) = map.interact_pointer_pos() {
                self.steering.look_at(minimap.to_scene(self.screen.pixel(pointer)));
            }
        }
        if self.response.dragged() {
            self.ui.ctx().set_cursor_icon(CursorIcon::Grabbing);
            self.steering.pan(pixels(self.response.drag_delta()));
        }
        let pointer = self.ui.input(|input| input.pointer.hover_pos());
        let Some(pointer) = pointer.filter(|_| self.response.contains_pointer()) else { return };
        let (zoom, scroll) = self.ui.input(|input| (input.zoom_delta(), input.smooth_scroll_delta()));
        if zoom != 1.0 {
            self.steering.zoom_at(zoom.into(), self.screen.pixel(pointer));
        }
        if scroll != Vec2::ZERO {
            // A plain wheel follows a sideways picture, if there is nothing above or below to scroll to.
            let (area, bounds) = (self.steering.area(), self.scene.bounds());
            let is_sideways = self.scene.view().direction == Direction::LeftToRight;
            let follows = is_sideways && scroll.x == 0.0 && area.min.y <= bounds.min.y && bounds.max.y <= area.max.y;
            self.steering.pan(pixels(if follows { scroll.yx() } else { scroll }));
        }
    }

    fn hit_at(&self, pixel: Point) -> Option<Hit> {
        let camera = self.steering.camera;
        self.scene.hit(camera.to_scene(pixel), TOLERANCE / camera.zoom, camera.shows_rows())
    }

    pub fn hovered(&self) -> Option<Hit> {
        let pointer = self.response.hover_pos().filter(|_| !self.response.dragged())?;
        let hit = self.hit_at(self.screen.pixel(pointer))?;
        if matches!(hit, Hit::Toggle(_) | Hit::Arithmetic { .. } | Hit::Enter { .. } | Hit::Stub { .. }) {
            self.ui.ctx().set_cursor_icon(CursorIcon::PointingHand);
        }
        Some(hit)
    }

    fn changed_view(&self, change: impl FnOnce(&mut View)) -> Option<Event> {
        let mut view = self.scene.view().clone();
        change(&mut view);
        Some(Event::View(view))
    }

    fn toggle(&mut self, group: GroupId, pixel: Point) -> Option<Event> {
        self.steering.pin(self.scene, Item::Group(group), pixel);
        let recursive = self.ui.input(|input| input.modifiers.alt);
        self.changed_view(|view| view.set_open(self.scene, group, !self.scene.is_open(group), recursive))
    }

    /// Opens or folds a group, or enters an op's first sub-graph.
    fn activate(&mut self, item: Item, pixel: Point) -> Option<Event> {
        match item {
            Item::Group(group) => self.toggle(group, pixel),
            Item::Op(op) => {
                let &(_, graph) = self.scene.model()[op].subgraphs.first()?;
                self.changed_view(|view| (view.graph, view.focus) = (graph, None))
            }
            Item::Tensor(_) => None,
        }
    }

    pub fn click(&mut self) -> Option<Event> {
        let is_secondary = self.response.secondary_clicked();
        let pointer = self.response.interact_pointer_pos().filter(|_| is_secondary || self.response.clicked())?;
        let pixel = self.screen.pixel(pointer);
        let hit = self.hit_at(pixel);
        let item = hit.and_then(Hit::item);
        self.response.request_focus();
        self.steering.release();
        match hit {
            Some(Hit::Inside(group)) if is_secondary => Some(Event::Context(Some(Item::Group(group)))),
            _ if is_secondary => Some(Event::Context(item)),
            _ if self.ui.input(|input| input.modifiers.command) => item.map(Event::Pick),
            // The first click of two has done what these do.
            Some(Hit::Toggle(_) | Hit::Arithmetic { .. }) if self.response.double_clicked() => None,
            Some(Hit::Toggle(group)) => self.toggle(group, pixel),
            Some(Hit::Arithmetic { owner, tensor }) => {
                self.steering.pin(self.scene, owner, pixel);
                self.changed_view(|view| view.toggle_arithmetic(self.scene, tensor))
            }
            Some(Hit::Enter { graph, .. }) => self.changed_view(|view| (view.graph, view.focus) = (graph, None)),
            Some(Hit::Stub { other_end, .. }) => {
                self.steering.look_at(other_end.center());
                Some(Event::Select(item))
            }
            Some(Hit::Inside(group)) if self.response.double_clicked() => self.toggle(group, pixel),
            _ if self.response.double_clicked() => self.activate(item?, pixel).or(Some(Event::Select(item))),
            Some(Hit::Row { owner, tensor }) if self.marks.selected == Some(owner) => {
                Some(Event::Select(Some(Item::Tensor(tensor))))
            }
            _ => Some(Event::Select(item)),
        }
    }

    pub fn key(&mut self) -> Option<Event> {
        let id = self.response.id;
        if self.ui.memory(|memory| memory.focused().is_some_and(|focused| focused != id)) || !self.ui.is_enabled() {
            return None;
        }
        let arrows = EventFilter { horizontal_arrows: true, vertical_arrows: true, ..EventFilter::default() };
        self.ui.memory_mut(|memory| memory.set_focus_lock_filter(id, arrows));
        let pressed = |key: Key| {
            self.ui.input(|input| {
                input.events.iter().find_map(|event| match event {
                    egui::Event::Key { key: found, pressed: true, modifiers, .. } if *found == key => Some(*modifiers),
                    _ => None,
                })
            })
        };
        if pressed(Key::Enter).is_some() && self.response.has_focus() {
            let item = self.marks.selected?;
            self.steering.release();
            return self.activate(item, self.steering.camera.to_pixel(self.scene.handle_of(item)?.min));
        }
        let keys = [
            (Key::ArrowUp, 0.0, -1.0),
            (Key::ArrowDown, 0.0, 1.0),
            (Key::ArrowLeft, -1.0, 0.0),
            (Key::ArrowRight, 1.0, 0.0),
        ];
        let (modifiers, heading) = keys.into_iter().find_map(|(key, x, y)| Some((pressed(key)?, Point::new(x, y))))?;
        if modifiers == Modifiers::SHIFT {
            self.steering.pan(heading * -KEY_PAN);
        }
        if !modifiers.is_none() {
            return None;
        }
        self.response.request_focus();
        self.ui.memory_mut(|memory| memory.move_focus(egui::FocusDirection::None));
        self.walk(heading.oriented(self.scene.view().direction))
    }

    fn walk(&mut self, heading: Point) -> Option<Event> {
        let step = match heading {
            Point { y: 1.0, .. } => Step::Forward,
            Point { y: -1.0, .. } => Step::Back,
            Point { x: 1.0, .. } => Step::Next,
            _ => Step::Previous,
        };
        let next = match self.marks.selected.filter(|&item| self.scene.place_of(item).is_some()) {
            Some(item) => self.scene.step(item, step)?,
            None => self.scene.central_box(self.steering.area())?,
        };
        self.steering.scroll_to(self.scene.place_of(next)?);
        Some(Event::Select(Some(next)))
    }
}
