//! Draws a scene's shapes with egui.

use egui::epaint::{CubicBezierShape, RectShape, TextShape};
use egui::{Color32, CornerRadius, FontId, Mesh, Painter, Pos2, StrokeKind, vec2};

use super::Screen;
use crate::layout::Point;
use crate::scene::Color;
use crate::scene::paint::{Shape, Stroke};

impl From<Color> for Color32 {
    fn from(Color([red, green, blue]): Color) -> Self {
        Self::from_rgb(red, green, blue)
    }
}

impl From<Stroke> for egui::Stroke {
    fn from(stroke: Stroke) -> Self {
        Self::new(stroke.width as f32, stroke.color)
    }
}

pub(super) struct Brush {
    painter: Painter,
    screen: Screen,
    density: f32,
    shapes: Vec<egui::Shape>,
    /// Blocks and hairs since the last other shape. One mesh holds them at a fraction of the cost of shapes.
    mesh: Mesh,
}

impl Brush {
    pub fn new(painter: Painter, screen: Screen, background: Color) -> Self {
        painter.rect_filled(screen.0, 0.0, background);
        Self { density: painter.pixels_per_point(), painter, screen, shapes: Vec::new(), mesh: Mesh::default() }
    }

    /// The middle of the nearest physical pixel, where a thin line is sharp.
    fn snapped(&self, pixel: Point) -> Pos2 {
        let position = self.screen.position(pixel);
        ((position.to_vec2() * self.density + vec2(0.01, 0.01)).floor() + vec2(0.5, 0.5)).to_pos2() / self.density
    }

    pub fn draw(&mut self, shape: Shape) {
        let screen = self.screen;
        let drawn: egui::Shape = match shape {
            Shape::Block(rect, color) => return self.mesh.add_colored_rect(screen.rect(rect), color.into()),
            Shape::Hair(ends, stroke) => return self.hair(ends.map(|end| screen.position(end)), stroke.into()),
            Shape::Box { rect, radii, fill, stroke } => {
                let [top, bottom] = radii.map(|radius| radius.round() as u8);
                let corners = CornerRadius { nw: top, ne: top, sw: bottom, se: bottom };
                let (fill, stroke) =
                    (fill.map_or(Color32::TRANSPARENT, Into::into), stroke.map_or(egui::Stroke::NONE, Into::into));
                RectShape::new(screen.rect(rect), corners, fill, stroke, StrokeKind::Inside).into()
            }
            Shape::Line(points, stroke) => egui::Shape::line(
                points.iter().map(|&point| screen.position(point)).collect(),
                egui::Stroke::from(stroke),
            ),
            Shape::Straight(ends, stroke) => {
                egui::Shape::line(ends.map(|end| self.snapped(end)).into(), egui::Stroke::from(stroke))
            }
            Shape::Curve(points, stroke) => {
                let points = points.map(|point| self.snapped(point));
                CubicBezierShape::from_points_stroke(points, false, Color32::TRANSPARENT, egui::Stroke::from(stroke))
                    .into()
            }
            Shape::Polygon(points, color) => {
                let shift = self.snapped(points[0]) - screen.position(points[0]);
                egui::Shape::convex_polygon(
                    points.iter().map(|&point| screen.position(point) + shift).collect(),
                    color,
                    egui::Stroke::NONE,
                )
            }
            Shape::Text { at, text, size, color, bold } => {
                // Each size fills the glyph atlas anew, so a zoom passes through only a few.
                let step = if size < 16.0 { 0.5 } else { 1.0 };
                let font = FontId::proportional(((size / step + 0.2).floor() * step) as f32);
                let galley = self.painter.layout_no_wrap(text.as_str().to_owned(), font, Color32::PLACEHOLDER);
                let text = TextShape::new(screen.position(at) - vec2(0.0, galley.size().y / 2.0), galley, color.into());
                if bold {
                    // The bundled font has one, light, weight. A second coat darkens the edges of its strokes.
                    self.push(text.clone().into());
                }
                text.into()
            }
        };
        self.push(drawn);
    }

    fn hair(&mut self, [from, to]: [Pos2; 2], stroke: egui::Stroke) {
        let side = (to - from).normalized().rot90() * stroke.width / 2.0;
        let first = self.mesh.vertices.len() as u32;
        [from + side, from - side, to + side, to - side]
            .into_iter()
            .for_each(|corner| self.mesh.colored_vertex(corner, stroke.color));
        self.mesh.add_triangle(first, first + 1, first + 2);
        self.mesh.add_triangle(first + 1, first + 2, first + 3);
    }

    fn push(&mut self, shape: egui::Shape) {
        if !self.mesh.is_empty() {
            self.shapes.push(std::mem::take(&mut self.mesh).into());
        }
        self.shapes.push(shape);
    }

    pub fn finish(mut self) {
        self.push(egui::Shape::Noop);
        self.painter.extend(self.shapes);
    }
}
