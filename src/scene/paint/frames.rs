//! Paints open groups, and keeps the names of groups legible from far out.

use super::boxes::title_size;
use super::icons::Glyph;
use super::{Detail, Painter, Picture, Shape};
use crate::layout::{Point, Rect, Size};
use crate::scene::face::Kind;
use crate::scene::{Color, Item, Text};

const TAG_FONT: f64 = 12.0;
const TAG_HEIGHT: f64 = 17.0;
const MOST_TAGS: usize = 120;
/// A frame smaller than this many pixels is not drawn.
const SMALLEST_FRAME: f64 = 9.0;
/// Where enough frames are this many pixels long, the shorter ones go unnamed.
const MAJOR_FRAME: f64 = 50.0;
const ENOUGH_MAJOR_FRAMES: usize = 6;

fn tag_size(name: &Text) -> Size {
    Size::new(name.width(TAG_FONT) + 10.0, TAG_HEIGHT)
}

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
            if self.picture.is_live {
                self.whereabouts(frames);
            }
            return;
        }
        let along = |rect: Rect| rect.oriented(scene.view.direction).height() * self.zoom;
        let placed = frames
            .iter()
            .map(|&frame| (scene.layout().groups[frame as usize].rect, &scene.titles[frame as usize].title));
        let mut named: Vec<(Rect, &Text)> = placed.filter(|&(rect, _)| along(rect) >= TAG_HEIGHT).collect();
        let is_major = |(rect, _): &(Rect, &Text)| along(*rect) >= MAJOR_FRAME;
        if named.iter().filter(|named| is_major(named)).count() >= ENOUGH_MAJOR_FRAMES {
            named.retain(is_major);
        }
        // A folded group, an input or an output needs a tag once its own title is too small.
        for node in scene.geometry.nodes.larger_than(self.area, SMALLEST_FRAME / self.zoom) {
            let (face, rect) = (&scene.faces[node as usize], scene.layout().nodes[node as usize]);
            let is_titled = self.detail == Detail::Titles && title_size(face, self.pixels(rect)).is_some();
            if !is_titled && !matches!(face.kind, Kind::Op(_)) {
                named.push((rect, &face.title));
            }
        }
        named.sort_by(|a, b| along(b.0).total_cmp(&along(a.0)));
        let mut taken: Vec<Rect> = Vec::new();
        for (rect, name) in named.into_iter().take(MOST_TAGS) {
            let is_free = |place: &Rect| !taken.iter().any(|other| other.intersects(*place)) && self.is_clear(*place);
            if let Some(place) = self.tag_places(self.pixels(rect), name).find(is_free) {
                taken.push(place.expanded(0.5));
                self.tag(place, name);
            }
        }
    }

    fn tag(&mut self, place: Rect, name: &Text) {
        let palette = self.picture.palette;
        self.rounded(place, 4.0, Some(palette.folded), None);
        let at = Point::new(place.min.x + 5.0, place.center().y);
        self.put(Shape::Text { at, text: name, size: TAG_FONT, color: palette.text, bold: false });
    }

    /// Names, in a corner, the groups that the middle of the view is in, once their titles have scrolled away.
    fn whereabouts(&mut self, frames: &[u32]) {
        let Picture { scene, camera, size, .. } = self.picture;
        let view = camera.area(size);
        let mut corner = Point::new(8.0, size.height - TAG_HEIGHT - 8.0);
        for &frame in frames {
            let (placed, name) = (scene.layout().groups[frame as usize], &scene.titles[frame as usize].title);
            let is_run = scene.outline[scene.cast.frames[frame as usize].group].repeats.is_some();
            if placed.rect.contains(view.center()) && !placed.title.intersects(view) && !is_run {
                self.tag(Rect::at(corner, tag_size(name)), name);
                corner.x += tag_size(name).width + 3.0;
            }
        }
    }

    /// Where a tag may go, best first: in the corner of a large frame, beside a small one, then further along.
    /// It stays in view while the frame does.
    fn tag_places(&self, owner: Rect, name: &Text) -> impl Iterator<Item = Rect> + use<> {
        let direction = self.picture.scene.view.direction;
        let size = Rect::at(Point::default(), tag_size(name)).oriented(direction).size();
        let owner = owner.oriented(direction);
        let last = owner.max.y - size.height;
        let first = if last < owner.min.y { (last + owner.min.y) / 2.0 } else { owner.min.y.max(2.0).min(last) };
        let rows = (0..3).map(move |row| first + f64::from(row) * (size.height + 2.0));
        let inside =
            (owner.width() > 2.0 * size.width && owner.height() > 2.0 * size.height).then_some(owner.min.x.max(2.0));
        let columns = inside.into_iter().chain([owner.min.x - size.width - 3.0, owner.max.x + 3.0]);
        let rows = rows.take_while(move |&along| along == first || along <= last);
        let corners = columns.flat_map(move |across| rows.clone().map(move |along| Point::new(across, along)));
        corners.filter(|corner| corner.x >= 0.0).map(move |corner| Rect::at(corner, size).oriented(direction))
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
