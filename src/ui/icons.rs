//! Small painted icons. The bundled fonts have none, and system fonts differ.

use egui::{Color32, Painter, Pos2, Response, Sense, Shape, Stroke, Ui, Vec2, vec2};

use super::theme::Tokens;
use crate::model::Severity;

/// The side of the square that an icon is drawn in.
pub const SIZE: f32 = 14.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Icon {
    Severity(Severity),
    Ok,
    Check,
    Left,
    Right,
    Down,
    Close,
    Search,
    Sidebar,
}

impl Icon {
    pub fn show(self, ui: &mut Ui) -> Response {
        let (rect, response) = ui.allocate_exact_size(Vec2::splat(SIZE), Sense::hover());
        self.paint(ui.painter(), rect.center(), Tokens::of(ui));
        response
    }

    pub fn paint(self, painter: &Painter, center: Pos2, tokens: &Tokens) {
        let at = |x: f32, y: f32| center + vec2(x, y);
        let line = |points: &[(f32, f32)], color: Color32| {
            painter.line(points.iter().map(|&(x, y)| at(x, y)).collect(), Stroke::new(1.5, color));
        };
        let cross = |reach: f32, color: Color32| {
            line(&[(-reach, -reach), (reach, reach)], color);
            line(&[(-reach, reach), (reach, -reach)], color);
        };
        match self {
            Self::Severity(Severity::Error) => {
                painter.circle_filled(center, 6.5, tokens.error);
                cross(2.6, tokens.card);
            }
            Self::Severity(Severity::Warning) => {
                let corners = vec![at(0.0, -6.5), at(7.0, 6.0), at(-7.0, 6.0)];
                painter.add(Shape::convex_polygon(corners, tokens.warning, Stroke::NONE));
                line(&[(0.0, -2.2), (0.0, 2.0)], tokens.card);
                painter.circle_filled(at(0.0, 3.9), 0.95, tokens.card);
            }
            Self::Severity(Severity::Note) => {
                painter.circle_stroke(center, 5.6, Stroke::new(1.2, tokens.note));
                line(&[(0.0, -0.8), (0.0, 3.2)], tokens.note);
                painter.circle_filled(at(0.0, -2.7), 0.95, tokens.note);
            }
            Self::Ok => {
                painter.circle_filled(center, 6.5, tokens.ok);
                line(&[(-3.0, 0.2), (-0.9, 2.3), (3.1, -2.2)], tokens.card);
            }
            Self::Check => line(&[(-4.0, 0.2), (-1.2, 3.0), (4.2, -3.2)], tokens.accent),
            Self::Left => line(&[(2.0, -4.0), (-2.0, 0.0), (2.0, 4.0)], tokens.weak),
            Self::Right => line(&[(-2.0, -4.0), (2.0, 0.0), (-2.0, 4.0)], tokens.weak),
            Self::Down => line(&[(-4.0, -2.0), (0.0, 2.0), (4.0, -2.0)], tokens.weak),
            Self::Close => cross(3.8, tokens.weak),
            Self::Sidebar => {
                let window = egui::Rect::from_center_size(center, vec2(13.0, 11.0));
                painter.rect_stroke(window, 2, Stroke::new(1.2, tokens.weak), egui::StrokeKind::Middle);
                line(&[(-2.0, -5.0), (-2.0, 5.0)], tokens.weak);
            }
            Self::Search => {
                painter.circle_stroke(at(-1.0, -1.0), 4.0, Stroke::new(1.4, tokens.weak));
                line(&[(2.0, 2.0), (5.5, 5.5)], tokens.weak);
            }
        }
    }
}

/// The application's icon, `side` pixels square.
pub(super) fn application(side: u32) -> egui::IconData {
    use resvg::{tiny_skia, usvg};

    let svg = include_bytes!("../../assets/icon.svg");
    let tree = usvg::Tree::from_data(svg, &usvg::Options::default(), &usvg::Resolvers::default())
        .expect("the bundled icon is valid SVG");
    let mut pixmap = tiny_skia::Pixmap::new(side, side).expect("the icon is not empty");
    let scale = side as f32 / tree.size().width();
    resvg::render(&tree, tiny_skia::Transform::from_scale(scale, scale), &mut pixmap.as_mut());
    egui::IconData { rgba: pixmap.take_demultiplied(), width: side, height: side }
}
