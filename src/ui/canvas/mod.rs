//! The widget that shows a scene: one painter, one camera, and the mouse and keys that move it.

mod access;
mod brush;
mod input;
mod steering;
mod tooltip;

use std::sync::Arc;

use egui::{Pos2, Response, Role, Sense, Ui, WidgetInfo};

use crate::layout::{Point, Rect, Size};
use crate::scene::paint::{Minimap, Picture};
use crate::scene::{Hit, Item, Lights, Marks, Palette, Scene, View};
use brush::Brush;
use steering::{Goal, Steering};

/// What the user asked for. The canvas changes neither the selection nor the view by itself.
#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// A click or an arrow key. None for a click on nothing.
    Select(Option<Item>),
    /// A click with Ctrl, to add to the selection or take from it.
    Pick(Item),
    /// A secondary click.
    Context(Option<Item>),
    /// A group or some arithmetic was folded or opened, or a sub-graph entered. Build a scene for this view.
    View(View),
}

pub struct Output {
    pub response: Response,
    pub event: Option<Event>,
}

/// Keeps its place in the picture from one scene to the next. Make a new one for another model.
#[derive(Default)]
pub struct Canvas {
    steering: Steering,
    shown: Option<(Arc<Scene>, Lights)>,
}

/// The canvas's place on the screen.
#[derive(Clone, Copy)]
struct Screen(egui::Rect);

impl Screen {
    fn size(self) -> Size {
        Size::new(self.0.width().into(), self.0.height().into())
    }

    fn pixel(self, position: Pos2) -> Point {
        Point::new((position.x - self.0.min.x).into(), (position.y - self.0.min.y).into())
    }

    fn position(self, pixel: Point) -> Pos2 {
        self.0.min + egui::vec2(pixel.x as f32, pixel.y as f32)
    }

    fn rect(self, pixels: Rect) -> egui::Rect {
        egui::Rect::from_min_max(self.position(pixels.min), self.position(pixels.max))
    }
}

impl Canvas {
    /// Shows the whole picture.
    pub fn fit(&mut self) {
        self.steering.aim(Goal::Fit);
    }

    /// Goes to the inputs, at a readable zoom.
    pub fn home(&mut self) {
        self.steering.aim(Goal::Home);
    }

    /// Brings an item into view at a readable zoom, now or when a scene that shows it arrives.
    pub fn reveal(&mut self, item: Item) {
        self.steering.aim(Goal::Reveal(item));
    }

    pub fn zoom(&self) -> f64 {
        self.steering.camera.zoom
    }

    pub fn zoom_by(&mut self, factor: f64) {
        self.steering.zoom_at(factor, self.steering.middle());
    }

    pub fn set_zoom(&mut self, zoom: f64) {
        self.zoom_by(zoom / self.zoom());
    }

    /// Fills the space that is left in `ui`.
    pub fn show(&mut self, ui: &mut Ui, scene: &Arc<Scene>, marks: &Marks) -> Output {
        let (rect, response) = ui.allocate_exact_size(ui.available_size(), Sense::click_and_drag());
        response.widget_info(|| WidgetInfo::labeled(Role::Canvas, true, "Graph"));
        let screen = Screen(rect);
        let lights = match self.shown.take() {
            Some((shown, lights)) if Arc::ptr_eq(&shown, scene) => {
                Some(lights).filter(|lights| lights.marks() == marks)
            }
            Some((shown, lights)) => {
                self.steering.follow(&shown, scene, lights.marks().selected);
                None
            }
            None => None,
        };
        let lights = lights.unwrap_or_else(|| Lights::new(scene, marks));
        let zoom = self.zoom();
        self.steering.settle(scene, screen.size());
        if self.zoom() != zoom {
            ui.ctx().request_discard("whatever shows the zoom was drawn before it was known");
        }

        let is_all_in_view = self.steering.area().encloses(scene.bounds());
        let minimap = Minimap::new(scene, screen.size()).filter(|_| !is_all_in_view);
        let mut input = input::Input { ui, response: &response, screen, scene, marks, steering: &mut self.steering };
        input.move_camera(minimap);
        let hit = input.hovered();
        let event = input.click().or_else(|| input.key());
        let event = event.or(access::expose(ui, &response, screen, scene, marks, self.steering.camera));

        let palette = Palette::new(ui.visuals().dark_mode);
        let (camera, hovered) = (self.steering.camera, hit.and_then(Hit::item));
        let mut brush = Brush::new(ui.painter_at(rect), screen, palette.background);
        let picture = Picture { scene, lights: &lights, palette, camera, size: screen.size(), hovered, is_live: true };
        picture.paint(&mut |shape| brush.draw(shape));
        if let Some(minimap) = minimap {
            minimap.paint(scene, &lights, palette, self.steering.area(), &mut |shape| brush.draw(shape));
        }
        brush.finish();

        self.shown = Some((scene.clone(), lights));
        Output { response: tooltip::attach(response, scene, hit), event }
    }
}
