//! Tells screen readers, and tests, about the boxes in view.

use egui::{Response, Role, Ui, accesskit};
use itertools::Itertools;

use super::{Event, Screen};
use crate::scene::paint::Camera;
use crate::scene::{Marks, Scene};

const MOST_BOXES: usize = 400;
/// From further out, boxes cannot be told apart.
const SMALLEST_ZOOM: f64 = 0.1;

/// Makes a button of each box and group title in view, and of the selection wherever it is.
pub(super) fn expose(
    ui: &Ui,
    canvas: &Response,
    screen: Screen,
    scene: &Scene,
    marks: &Marks,
    camera: Camera,
) -> Option<Event> {
    if !ui.ctx().has_accesskit_node(canvas.id) {
        return None;
    }
    let area = camera.area(screen.size());
    let in_view = (camera.zoom >= SMALLEST_ZOOM).then(|| scene.boxes_in(area).chain(scene.titles_in(area)));
    let selected =
        marks.selected.filter(|&item| scene.shows(item)).and_then(|item| Some((item, scene.handle_of(item)?)));
    let mut event = None;
    for (item, rect) in in_view.into_iter().flatten().take(MOST_BOXES).chain(selected).unique_by(|placed| placed.0) {
        let id = canvas.id.with(item);
        let whole = screen.rect(camera.to_pixels(rect));
        let egui::Rect { min, max } = if whole.intersects(screen.0) { whole.intersect(screen.0) } else { whole };
        ui.ctx().accesskit_node_builder(id, |node| {
            node.set_role(Role::Button);
            node.set_label(scene.spoken_name(item));
            node.set_bounds(accesskit::Rect::new(min.x.into(), min.y.into(), max.x.into(), max.y.into()));
            node.set_selected(marks.selected == Some(item));
            node.add_action(accesskit::Action::Click);
        });
        if ui.input(|input| input.has_accesskit_action_request(id, accesskit::Action::Click)) {
            event = Some(Event::Select(Some(item)));
        }
    }
    event
}
