//! Paints edges, with their labels and stubs.

use super::icons::Glyph;
use super::{Detail, GRAIN, Painter, Picture, Shape, Stroke, at_least};
use crate::layout::{ARROW_LENGTH, Direction, Point, Segment};
use crate::scene::face::{ICON_WIDTH, LABEL_FONT};
use crate::scene::index::Found;
use crate::scene::marks::EdgeLight;
use crate::scene::{Color, Item};

/// With more segments than this in view they are drawn as straight hairs.
const MOST_CURVES: usize = 1400;
/// The most curves that are drawn of a fan far wider than the view.
const MOST_IN_FAN: usize = 300;
const MOST_LABELS: usize = 500;

impl Painter<'_> {
    pub(super) fn edges(&mut self) {
        let Picture { scene, lights, is_live, .. } = self.picture;
        let segments = &scene.layout().segments;
        let mut found = self.visit(&scene.geometry.segments, if self.detail == Detail::Blocks { GRAIN } else { 0.0 });
        if is_live && found.len() > MOST_CURVES {
            self.thin_fans(&mut found);
        }
        let is_smooth = self.detail > Detail::Blocks && !(is_live && found.len() > MOST_CURVES);
        // Lit edges go over the others.
        for lit in [false, true] {
            for found in &found {
                let (segment, light) = (&segments[found.id as usize], lights.segments[found.id as usize]);
                let special = self.lit_color(segment.net, light);
                if special.is_some() != lit {
                    continue;
                }
                let stroke =
                    special.map_or_else(|| self.stroke(1.1, self.plain_edge()), |color| self.stroke(2.2, color));
                if found.is_merged && found.rect.width().min(found.rect.height()) * self.zoom < 2.0 * GRAIN {
                    self.put(Shape::Block(at_least(self.pixels(found.rect), 1.0, 1.0), stroke.color));
                } else if is_smooth {
                    self.segment(segment, stroke);
                } else {
                    let ends = [segment.from, segment.to].map(|end| self.picture.camera.to_pixel(end));
                    self.put(Shape::Hair(ends, Stroke { width: stroke.width.max(1.0), ..stroke }));
                }
            }
        }
        self.stubs();
        if self.detail == Detail::Full {
            self.labels();
        }
    }

    /// Thousands of curves to or from one box lie on top of each other in the view. Keeps a sample of them, and those
    /// whose own end is in view.
    fn thin_fans(&self, found: &mut Vec<Found>) {
        let segments = &self.picture.scene.layout().segments;
        let is_far_flung = |found: &Found| {
            let is_long = found.rect.width() > self.area.width() || found.rect.height() > self.area.height();
            is_long && !segments[found.id as usize].is_straight()
        };
        let ends_in_view = |found: &Found| {
            let segment = &segments[found.id as usize];
            [segment.from, segment.to].map(|end| self.area.contains(end))
        };
        let (mut total, mut ending) = (0usize, [0; 2]);
        for ends in found.iter().filter(|found| is_far_flung(found)).map(ends_in_view) {
            total += 1;
            ending = [0, 1].map(|end| ending[end] + usize::from(ends[end]));
        }
        let stride = total.div_ceil(MOST_IN_FAN).max(1) as u32;
        let has_own_end = |found: &Found| (0..2).any(|end| ending[end] <= MOST_CURVES && ends_in_view(found)[end]);
        found.retain(|found| !is_far_flung(found) || found.id % stride == 0 || has_own_end(found));
    }

    fn is_dimming(&self) -> bool {
        self.picture.lights.marks.broadcasts || self.picture.lights.marks.reductions
    }

    fn plain_edge(&self) -> Color {
        let palette = self.picture.palette;
        let fade = if self.detail == Detail::Full { 0.0 } else { 0.35 };
        palette.edge.mix(palette.background, if self.is_dimming() { 0.62 } else { fade })
    }

    fn lit_color(&self, edge: u32, light: EdgeLight) -> Option<Color> {
        let Picture { scene, lights, palette, hovered, .. } = self.picture;
        match light {
            EdgeLight::Incoming => Some(palette.incoming),
            EdgeLight::Outgoing => Some(palette.accent),
            EdgeLight::OnPath => Some(palette.warning),
            EdgeLight::None if matches!(hovered, Some(Item::Tensor(tensor)) if scene.edge_of(tensor) == Some(edge)) => {
                Some(palette.accent.mix(palette.edge, 0.35))
            }
            EdgeLight::None => lights.matched_edges.contains(&edge).then_some(palette.matched),
        }
    }

    fn segment(&mut self, segment: &Segment, stroke: Stroke) {
        let (camera, direction) = (self.picture.camera, self.picture.scene.view.direction);
        let curve = segment.curve(direction);
        if segment.is_straight() {
            // A trunk can be millions of pixels long, which is more than a renderer's floats can place.
            let ends = [curve[0], curve[3]].map(|end| camera.to_pixel(self.area.clamp(end)));
            self.put(Shape::Straight(ends, stroke));
        } else {
            self.put(Shape::Curve(curve.map(|point| camera.to_pixel(point)), stroke));
        }
        if segment.target.is_some() {
            let half =
                (2.2 * self.zoom + stroke.width * 0.8) * if direction == Direction::TopDown { 1.0 } else { -1.0 };
            let back = -ARROW_LENGTH * self.zoom - 0.5;
            let corners = [(0.0, 0.0), (-half, back), (half, back)];
            let corners = corners.map(|(x, y)| camera.to_pixel(segment.to) + Point::new(x, y).oriented(direction));
            self.put(Shape::Polygon(&corners, stroke.color));
        }
    }

    fn labels(&mut self) {
        let Picture { scene, lights, palette, is_live, .. } = self.picture;
        for edge in
            scene.geometry.labels.within(self.area).into_iter().take(if is_live { MOST_LABELS } else { usize::MAX })
        {
            let rect = scene.layout().labels[edge as usize];
            let lit = self.lit_color(edge, lights.labels[edge as usize]).filter(|&color| color != palette.matched);
            let plain = palette.faint_text.mix(palette.text, 0.35);
            let plain = if self.is_dimming() { plain.mix(palette.background, 0.35) } else { plain };
            let at = Point::new(rect.min.x, rect.center().y);
            self.text(at, &scene.labels[edge as usize], LABEL_FONT, lit.unwrap_or(plain), lit.is_some());
        }
    }

    fn stubs(&mut self) {
        let Picture { scene, lights, palette, .. } = self.picture;
        for found in self.visit(&scene.geometry.stubs, GRAIN) {
            let stub = scene.layout().stubs[found.id as usize];
            let color = self.lit_color(stub.net, lights.labels[stub.net as usize]).unwrap_or(palette.faint_text);
            let fill = palette.accent.mix(palette.background, 0.9);
            if self.detail == Detail::Blocks {
                self.put(Shape::Block(self.pixels(found.rect), palette.border));
                continue;
            }
            self.rounded(
                self.pixels(stub.rect),
                9.0 * self.zoom,
                Some(fill),
                Some(self.stroke(1.0, color.mix(fill, 0.5))),
            );
            if self.detail == Detail::Full {
                let at = Point::new(stub.rect.min.x + 11.0, stub.rect.center().y);
                self.glyph(if stub.resumes { Glyph::Up } else { Glyph::Down }, at, 1.3, palette.accent);
                let name = &scene.geometry.stub_names[&stub.net];
                self.text(at + Point::new(ICON_WIDTH - 6.0, 0.0), name, LABEL_FONT, color, false);
            }
        }
    }
}
