//! The whole scene in a small rectangle. A model is a long thin thing, so the two axes have scales of their own.

use super::boxes::block_color;
use super::{Shape, Stroke, at_least, icons};
use crate::layout::{Direction, Point, Rect, Size};
use crate::scene::index::{Found, SpatialIndex};
use crate::scene::{Lights, Palette, Scene};

const BREADTH: f64 = 84.0;
const LONGEST: f64 = 260.0;
const MARGIN: f64 = 7.0;
/// The scale of a map of a small graph.
const LARGEST_SCALE: f64 = 0.12;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Minimap {
    /// In pixels of the canvas.
    pub rect: Rect,
    centre: Point,
    scale: Point,
}

impl Minimap {
    /// A map in the bottom right corner of a canvas; None where that is too small to spare the room.
    pub fn new(scene: &Scene, canvas: Size) -> Option<Self> {
        let bounds = scene.bounds();
        let is_tall = match scene.view.direction {
            Direction::TopDown => bounds.height() * 2.0 > bounds.width(),
            Direction::LeftToRight => bounds.height() > bounds.width() * 2.0,
        };
        let room = if is_tall {
            Size::new(BREADTH, LONGEST.min(canvas.height * 0.4))
        } else {
            Size::new(LONGEST.min(canvas.width * 0.4), BREADTH)
        };
        let scale = Point::new(
            (room.width / bounds.width()).min(LARGEST_SCALE),
            (room.height / bounds.height()).min(LARGEST_SCALE),
        );
        let size = Size::new(
            (bounds.width() * scale.x).max(40.0) + 2.0 * MARGIN,
            (bounds.height() * scale.y).max(40.0) + 2.0 * MARGIN,
        );
        let corner = Point::new(canvas.width - size.width - 10.0, canvas.height - size.height - 10.0);
        (canvas.width.min(canvas.height) > 3.0 * BREADTH).then(|| Self {
            rect: Rect::at(corner, size),
            centre: bounds.center(),
            scale,
        })
    }

    pub fn to_scene(self, pixel: Point) -> Point {
        let offset = pixel - self.rect.center();
        self.centre + Point::new(offset.x / self.scale.x, offset.y / self.scale.y)
    }

    fn to_pixels(self, rect: Rect) -> Rect {
        let map = |point: Point| {
            let offset = point - self.centre;
            self.rect.center() + Point::new(offset.x * self.scale.x, offset.y * self.scale.y)
        };
        Rect { min: map(rect.min), max: map(rect.max) }
    }

    /// Paints the map, with `area` marked as the part in view.
    pub fn paint(self, scene: &Scene, lights: &Lights, palette: &Palette, area: Rect, output: &mut dyn FnMut(Shape)) {
        let rim = Some(Stroke { width: 1.0, color: palette.border });
        output(Shape::Box { rect: self.rect, radii: [6.0; 2], fill: Some(palette.body), stroke: rim });
        let inner = self.rect.expanded(-2.0);
        let seen = at_least(self.to_pixels(area), 6.0, 6.0);
        let seen = Rect { min: inner.clamp(seen.min), max: inner.clamp(seen.max) };
        output(Shape::Block(seen, palette.accent.mix(palette.body, 0.86)));

        let visit = |index: &SpatialIndex, grain: f64, report: &mut dyn FnMut(Found)| {
            index.visit(scene.bounds(), Size::new(grain / self.scale.x, grain / self.scale.y), &mut |found| {
                report(found)
            });
        };
        visit(&scene.geometry.nodes, 3.0, &mut |found| {
            let at = found.id as usize;
            let color = block_color(&scene.faces[at], lights.nodes[at], palette).mix(palette.edge, 0.25);
            let color = if found.is_merged || lights.nodes[at].dimmed { palette.border } else { color };
            output(Shape::Block(at_least(self.to_pixels(found.rect), 1.0, 1.0), color));
        });
        output(Shape::Box {
            rect: seen,
            radii: [2.0; 2],
            fill: None,
            stroke: Some(Stroke { width: 1.2, color: palette.accent }),
        });
        for (beacon, index) in &lights.beacons {
            let mut last = Point::new(f64::MAX, f64::MAX);
            visit(index, 6.0, &mut |found| {
                let at = self.to_pixels(found.rect).center();
                if (at - last).length() > 3.0 {
                    icons::beacon(*beacon, at, 5.0, palette, output);
                    last = at;
                }
            });
        }
    }
}
