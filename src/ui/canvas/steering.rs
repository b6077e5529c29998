//! Where the camera points, and how it keeps its place when the scene changes.

use rustc_hash::FxHashMap;

use crate::layout::{Point, Rect, Size};
use crate::model::GraphId;
use crate::scene::paint::{Camera, Minimap};
use crate::scene::{Item, Scene};

const LARGEST_ZOOM: f64 = 4.0;
/// Text can be read down to this zoom.
const READABLE_ZOOM: f64 = 0.7;
/// Pixels left free round what is brought into view.
const MARGIN: f64 = 30.0;

/// Where the camera was sent. It holds through new scenes and sizes, until the user takes over.
#[derive(Clone, Copy)]
pub(super) enum Goal {
    Home,
    Fit,
    Reveal(Item),
}

/// A point of an item that should stay at a pixel.
#[derive(Clone, Copy)]
struct Pin {
    item: Item,
    /// From the [`anchor`] of the item's handle.
    offset: Point,
    pixel: Point,
}

/// The point of a handle that others are measured from: a group's chevron, and where the flow enters anything else.
fn anchor(scene: &Scene, item: Item, handle: Rect) -> Point {
    let direction = scene.view().direction;
    let turned = handle.oriented(direction);
    if let Item::Group(_) = item { handle.min } else { Point::new(turned.center().x, turned.min.y).oriented(direction) }
}

pub(super) struct Steering {
    pub camera: Camera,
    size: Size,
    bounds: Rect,
    goal: Option<Goal>,
    /// The goal has been applied to the scene and the size at hand.
    is_settled: bool,
    pin: Option<Pin>,
    /// Where the user was in each graph that they left.
    places: FxHashMap<GraphId, Camera>,
}

impl Default for Steering {
    fn default() -> Self {
        let (size, bounds, places) = Default::default();
        let camera = Camera { origin: Point::default(), zoom: 1.0 };
        Self { camera, size, bounds, goal: Some(Goal::Home), is_settled: false, pin: None, places }
    }
}

impl Steering {
    pub fn area(&self) -> Rect {
        self.camera.area(self.size)
    }

    pub fn middle(&self) -> Point {
        Point::new(self.size.width, self.size.height) * 0.5
    }

    pub fn aim(&mut self, goal: Goal) {
        (self.goal, self.is_settled, self.pin) = (Some(goal), false, None);
    }

    pub fn release(&mut self) {
        (self.goal, self.is_settled, self.pin) = (None, true, None);
    }

    pub fn pan(&mut self, pixels: Point) {
        self.look_at(self.camera.to_scene(self.middle() - pixels));
    }

    /// Centres a point, as nearly as leaves some of the picture in view.
    pub fn look_at(&mut self, point: Point) {
        let slack = (self.middle() - Point::new(MARGIN, MARGIN) * 2.0) * (1.0 / self.camera.zoom);
        let allowed = Rect::spanning(self.bounds.min - slack, self.bounds.max + slack);
        self.camera = Camera::pinning(allowed.clamp(point), self.middle(), self.camera.zoom);
        self.release();
    }

    pub fn zoom_at(&mut self, factor: f64, pixel: Point) {
        let smallest = (self.fitting_zoom(self.bounds) * 0.7).min(0.25);
        let zoom = (self.camera.zoom * factor).max(smallest.min(self.camera.zoom)).min(LARGEST_ZOOM);
        self.camera = Camera::pinning(self.camera.to_scene(pixel), pixel, zoom);
        self.pan(Point::default());
    }

    fn fitting_zoom(&self, rect: Rect) -> f64 {
        let fit = |pixels: f64, length: f64| (pixels - 2.0 * MARGIN).max(MARGIN) / length.max(1.0);
        fit(self.size.width, rect.width()).min(fit(self.size.height, rect.height()))
    }

    /// Keeps an item under the pointer in the next scene.
    pub fn pin(&mut self, scene: &Scene, item: Item, pixel: Point) {
        let offset = scene.handle_of(item).map(|handle| self.camera.to_scene(pixel) - anchor(scene, item, handle));
        self.pin = offset.map(|offset| Pin { item, offset, pixel });
    }

    /// Moves the camera so that a new scene looks as much like the old one as it can.
    pub fn follow(&mut self, old: &Scene, new: &Scene, selected: Option<Item>) {
        let is_fresh_goal = self.goal.is_some() && !self.is_settled;
        let pin = self.pin.take();
        self.is_settled = false;
        if old.view().graph != new.view().graph {
            self.places.insert(old.view().graph, self.camera);
            let place = self.places.get(&new.view().graph).copied();
            self.camera = place.unwrap_or(self.camera);
            if !is_fresh_goal && !matches!(self.goal, Some(Goal::Reveal(item)) if new.shows(item) && !old.shows(item)) {
                self.goal = place.is_none().then_some(Goal::Home);
            }
            return;
        }
        if let (false, Some(Goal::Reveal(item))) = (is_fresh_goal, self.goal) {
            self.goal = old.counterpart(item, new).map(Goal::Reveal);
        }
        let in_view = |item: &Item| old.handle_of(*item).is_some_and(|handle| handle.intersects(self.area()));
        let standing_still = |item: Item| {
            Some(Pin {
                item,
                offset: Point::default(),
                pixel: self.camera.to_pixel(anchor(old, item, old.handle_of(item)?)),
            })
        };
        let bystanders =
            selected.filter(in_view).into_iter().chain(old.central_box(self.area())).filter_map(standing_still);
        let pinned = pin.into_iter().chain(bystanders).find_map(|pin| {
            let item = old.counterpart(pin.item, new)?;
            let handle = new.handle_of(item)?;
            Some(Camera::pinning(handle.clamp(anchor(new, item, handle) + pin.offset), pin.pixel, self.camera.zoom))
        });
        self.camera = pinned.unwrap_or(self.camera);
        let focus = new.view().focus.filter(|&focus| old.view().focus != Some(focus));
        if self.goal.is_none() && (focus.is_some() || new.boxes_in(self.area()).len() == 0) {
            self.goal = Some(focus.map_or(Goal::Home, |focus| Goal::Reveal(focus.item)));
        }
    }

    /// Applies the goal, now that the scene and the size of the canvas are known.
    pub fn settle(&mut self, scene: &Scene, size: Size) {
        let was_resized = size != self.size;
        let is_first = self.size == Size::default();
        (self.size, self.bounds) = (size, scene.bounds());
        if std::mem::replace(&mut self.is_settled, true) && !was_resized {
            return;
        }
        match self.goal {
            Some(Goal::Home) => self.go_home(scene),
            Some(Goal::Fit) => self.fit(),
            Some(Goal::Reveal(item)) => {
                if is_first || self.shows_all_readably() {
                    self.go_home(scene);
                }
                scene.place_of(item).into_iter().for_each(|place| self.bring_into_view(place, scene.handle_of(item)));
            }
            None => {}
        }
    }

    fn shows_all_readably(&self) -> bool {
        self.fitting_zoom(self.bounds) >= READABLE_ZOOM && !self.area().encloses(self.bounds) && self.camera.zoom <= 1.0
    }

    fn fit(&mut self) {
        self.camera = Camera::pinning(self.bounds.center(), self.middle(), self.fitting_zoom(self.bounds).min(1.25));
    }

    fn go_home(&mut self, scene: &Scene) {
        // An overview is there to be taken in, so it trades some size for reach.
        let (smallest, usual) = if scene.has_folded_groups() { (READABLE_ZOOM, 0.85) } else { (0.8, 1.0) };
        if self.fitting_zoom(self.bounds) >= smallest {
            return self.fit();
        }
        let direction = scene.view().direction;
        let (screen, bounds) = (self.middle().oriented(direction) * 2.0, self.bounds.oriented(direction));
        let first_screen = Rect::spanning(bounds.min, Point::new(bounds.max.x, screen.y / usual)).oriented(direction);
        let content = scene.boxes_in(first_screen).map(|(_, rect)| rect).reduce(Rect::union).unwrap_or(self.bounds);
        let content = content.oriented(direction);
        // The whole width if that can be read, or else the boxes of the first screen; clear of the minimap if possible.
        let map = Minimap::new(scene, self.size).map_or(0.0, |map| screen.x - map.rect.oriented(direction).min.x);
        let fitting = |&(rect, spared): &(Rect, f64)| ((screen.x - MARGIN - spared) / rect.width()).min(usual);
        let choices = [(bounds, map), (content, map), (bounds, 0.0), (content, 0.0)];
        let wanted = choices.into_iter().find(|choice| fitting(choice) >= smallest);
        let ((content, spared), zoom) = (wanted.unwrap_or((content, 0.0)), wanted.as_ref().map_or(usual, fitting));
        let half = screen * (0.5 / zoom);
        // The main path starts at 0, and stays in view however much lies beside it.
        let reach = if content.width() <= 2.0 * half.x { half.x } else { 0.4 * half.x };
        let clear_of_map = content.max.x - half.x + (spared + MARGIN / 2.0) / zoom;
        let across = if wanted.is_some() { content.center().x.max(clear_of_map) } else { content.center().x };
        let across = across.clamp(-reach, reach);
        let pixel = Point::new(half.x * zoom, MARGIN).oriented(direction);
        self.camera = Camera::pinning(Point::new(across, 0.0).oriented(direction), pixel, zoom);
    }

    /// Leaves the camera alone if the place can already be read. Of a place too large for that, shows the handle.
    fn bring_into_view(&mut self, place: Rect, handle: Option<Rect>) {
        let zoom = if self.camera.zoom >= READABLE_ZOOM { self.camera.zoom } else { 1.0 };
        let is_too_large = self.fitting_zoom(place) < zoom;
        let wanted = handle.filter(|_| is_too_large).unwrap_or(place);
        let margin = if self.area().encloses(self.bounds) { 0.0 } else { 3.0 * MARGIN };
        if zoom != self.camera.zoom || !self.area().encloses(wanted.expanded(margin / zoom)) {
            let half = self.middle() * (0.7 / zoom);
            let centre = Rect::spanning(wanted.center() - half, wanted.center() + half).clamp(place.center());
            self.camera = Camera::pinning(centre, self.middle(), zoom);
        }
    }

    /// Pans just far enough to show a place, as a text cursor does.
    pub fn scroll_to(&mut self, place: Rect) {
        let (area, wanted) = (self.area(), place.expanded(2.0 * MARGIN / self.camera.zoom));
        let half = area.center() - area.min;
        let centres = Rect::spanning(wanted.max - half, wanted.min + half);
        self.look_at(if area.intersects(wanted) { centres.clamp(area.center()) } else { place.center() });
    }
}
