//! Paints open groups, and keeps the names of groups legible from far out.

use super::boxes::title_size;
use super::icons::Glyph;
use super::{Detail, Painter, Picture, Shape};
use crate::layout::{Direction, Point, Rect, Size};
use crate::scene::face::Kind;
use crate::scene::{Color, Item, Text};

const TAG_FONT: f64 = 12.0;
const TAG_HEIGHT: f64 = 17.0;
const MOST_TAGS: usize = 80;
/// A frame smaller than this many pixels is not drawn.
const SMALLEST_FRAME: f64 = 9.0;

impl Painter<'_> {
    fn frame_fill(&self, depth: u32) -> Color {
        let palette = self.picture.palette;
        palette.background.mix(palette.frame, 0.045 + 0.024 * depth.min(4) as f32)
    }

    /// Paints the frames in view and returns them, outermost first.
    pub(super) fn frames(&mut self) -> Vec<u32> {
        let Picture { scene, lights, palette, hovered, .. } = self.picture;
        let mut frames = scene.geometry.frames.larger_than(self.area, SMALLEST_FRAME / self.zoom);
        frames.sort_unstable_by_key(|&frame| (scene.cast.frames[frame as usize].depth, frame));
        for &index in &frames {
            let frame = &scene.cast.frames[index as usize];
            let whole = scene.layout().groups[index as usize].rect;
            let pixels = self.pixels(Rect { min: self.area.clamp(whole.min), max: self.area.clamp(whole.max) });
            let stroke = match Some(Item::Group(frame.group)) {
                item if item == lights.marks.selected => self.stroke(2.0, palette.accent),
                _ if lights.matched_frames.contains(&index) => self.stroke(2.0, palette.matched),
                item if item == hovered => self.stroke(1.0, palette.accent),
                _ if self.detail == Detail::Blocks && pixels.width().min(pixels.height()) < 24.0 => {
                    self.put(Shape::Block(pixels, self.frame_fill(frame.depth + 2)));
                    continue;
                }
                _ => self.stroke(1.0, palette.border),
            };
            self.rounded(pixels, 8.0 * self.zoom, Some(self.frame_fill(frame.depth)), Some(stroke));
        }
        frames
    }

    pub(super) fn group_names(&mut self, frames: &[u32]) {
        let Picture { scene, palette, .. } = self.picture;
        if self.detail == Detail::Full {
            for &frame in frames {
                let title = scene.layout().groups[frame as usize].title;
                let at = Point::new(title.min.x + 2.0, title.center().y);
                let ink = palette.faint_text.mix(palette.text, 0.3);
                self.heading(&scene.titles[frame as usize], at, Glyph::Down, [ink, palette.faint_text]);
            }
            return;
        }
        let mut named: Vec<(Rect, &Text)> = Vec::new();
        named.extend(
            frames
                .iter()
                .map(|&frame| (scene.layout().groups[frame as usize].rect, &scene.titles[frame as usize].title)),
        );
        // A folded group, an input or an output needs a tag once its own title is too small.
        for node in scene.geometry.nodes.larger_than(self.area, SMALLEST_FRAME / self.zoom) {
            let (face, rect) = (&scene.faces[node as usize], scene.layout().nodes[node as usize]);
            let is_titled = self.detail == Detail::Titles && title_size(face, self.pixels(rect)).is_some();
            if !is_titled && !matches!(face.kind, Kind::Op(_)) {
                named.push((rect, &face.title));
            }
        }
        let mut taken: Vec<Rect> = Vec::new();
        for (rect, name) in named.into_iter().take(4 * MOST_TAGS) {
            let place = self.tag_place(self.pixels(rect), name);
            if taken.len() < MOST_TAGS && !taken.iter().any(|other| other.intersects(place)) && self.is_clear(place) {
                taken.push(place.expanded(1.0));
                self.rounded(place, 4.0, Some(palette.folded), None);
                let at = Point::new(place.min.x + 5.0, place.center().y);
                self.put(Shape::Text { at, text: name, size: TAG_FONT, color: palette.text, bold: false });
            }
        }
    }

    /// A tag sits in the corner of a large frame and beside a small one, and stays in view while the frame does.
    fn tag_place(&self, owner: Rect, name: &Text) -> Rect {
        let size = Size::new(name.width(TAG_FONT) + 10.0, TAG_HEIGHT);
        let top = owner
            .min
            .y
            .max(2.0)
            .min(owner.max.y - size.height)
            .max(owner.min.y.min(owner.center().y - size.height / 2.0));
        let left = owner.min.x.max(2.0).min(owner.max.x - size.width).max(owner.min.x);
        let inside = Rect::at(Point::new(left, top), size);
        if owner.width() > 2.0 * size.width && owner.height() > 2.0 * size.height && self.is_clear(inside) {
            return inside;
        }
        let before = match self.picture.scene.view.direction {
            Direction::TopDown => [Point::new(owner.min.x - size.width - 3.0, top), Point::new(owner.max.x + 3.0, top)],
            Direction::LeftToRight => {
                [Point::new(left, owner.min.y - size.height - 3.0), Point::new(left, owner.max.y + 3.0)]
            }
        };
        before.map(|corner| Rect::at(corner, size)).into_iter().find(|&place| self.is_clear(place)).unwrap_or(inside)
    }

    /// Whether a tag would leave every box in sight.
    fn is_clear(&self, place: Rect) -> bool {
        let camera = self.picture.camera;
        self.picture
            .scene
            .geometry
            .nodes
            .is_clear(Rect { min: camera.to_scene(place.min), max: camera.to_scene(place.max) })
    }
}
