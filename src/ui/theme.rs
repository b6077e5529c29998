//! Colours named by purpose, and the egui style built from them.

use egui::epaint::FontColorTransferFunction;
use egui::{Color32, Context, CornerRadius, FontId, Margin, Shadow, Stroke, Style, TextStyle, Theme, Ui, vec2};

use crate::model::Severity;

/// The colours of one theme.
pub struct Tokens {
    pub text: Color32,
    /// Labels and secondary text.
    pub weak: Color32,
    /// Links and the selection.
    pub accent: Color32,
    pub error: Color32,
    pub warning: Color32,
    pub note: Color32,
    pub ok: Color32,
    pub broadcast: Color32,
    pub reduce: Color32,
    /// Behind the side panels and bars.
    pub panel: Color32,
    /// Behind cards, fields and menus.
    pub card: Color32,
    pub hover: Color32,
    pub line: Color32,
}

const fn rgb(hex: u32) -> Color32 {
    Color32::from_rgb((hex >> 16) as u8, (hex >> 8) as u8, hex as u8)
}

const LIGHT: Tokens = Tokens {
    text: rgb(0x1b1d21),
    weak: rgb(0x5d636d),
    accent: rgb(0x2563c9),
    error: rgb(0xc62828),
    warning: rgb(0x9a5a00),
    note: rgb(0x50688a),
    ok: rgb(0x1f7a45),
    broadcast: rgb(0x00758a),
    reduce: rgb(0x9039d0),
    panel: rgb(0xf7f7f8),
    card: rgb(0xffffff),
    hover: rgb(0xe9eaed),
    line: rgb(0xd9dbe0),
};

const DARK: Tokens = Tokens {
    text: rgb(0xe3e5e8),
    weak: rgb(0x9ba1ab),
    accent: rgb(0x6ea8fe),
    error: rgb(0xff7b72),
    warning: rgb(0xe8b04a),
    note: rgb(0x93a9c9),
    ok: rgb(0x5cc489),
    broadcast: rgb(0x3fd0e6),
    reduce: rgb(0xcf9bff),
    panel: rgb(0x1f2023),
    card: rgb(0x292b2f),
    hover: rgb(0x34363b),
    line: rgb(0x3b3e44),
};

/// The corner radius of buttons, fields and cards.
pub const RADIUS: u8 = 5;

impl Tokens {
    pub fn of(ui: &Ui) -> &'static Self {
        if ui.visuals().dark_mode { &DARK } else { &LIGHT }
    }

    pub fn severity(&self, severity: Severity) -> Color32 {
        match severity {
            Severity::Error => self.error,
            Severity::Warning => self.warning,
            Severity::Note => self.note,
        }
    }

    /// A faint opaque wash of `color`, on which text of that colour stays readable.
    pub fn tint(&self, color: Color32) -> Color32 {
        self.card.lerp_to_gamma(color, 0.12)
    }
}

pub(super) fn install(ctx: &Context) {
    ctx.style_mut_of(Theme::Light, |style| apply(style, &LIGHT));
    ctx.style_mut_of(Theme::Dark, |style| apply(style, &DARK));
    ctx.options_mut(|options| {
        options.fallback_theme = Theme::Light;
        // Ctrl+Plus and its kin zoom the graph instead.
        options.zoom_with_keyboard = false;
    });
}

/// winit reports no system theme on Linux, so this asks once for the setting that GNOME and KDE both keep.
pub(super) fn follow_linux_desktop(ctx: &Context) {
    if cfg!(target_os = "linux") {
        let ctx = ctx.clone();
        std::thread::spawn(move || {
            let query = ["get", "org.gnome.desktop.interface", "color-scheme"];
            let answer = std::process::Command::new("gsettings").args(query).output();
            if answer.is_ok_and(|answer| answer.stdout.starts_with(b"'prefer-dark'")) {
                ctx.options_mut(|options| options.fallback_theme = Theme::Dark);
                ctx.request_repaint();
            }
        });
    }
}

fn apply(style: &mut Style, tokens: &Tokens) {
    style.text_styles.extend([
        (TextStyle::Small, FontId::proportional(12.0)),
        (TextStyle::Body, FontId::proportional(13.5)),
        (TextStyle::Button, FontId::proportional(13.5)),
        (TextStyle::Heading, FontId::proportional(20.0)),
        (TextStyle::Monospace, FontId::monospace(12.0)),
    ]);
    style.spacing.item_spacing = vec2(6.0, 5.0);
    style.spacing.button_padding = vec2(8.0, 3.0);
    style.spacing.interact_size.y = 20.0;
    style.spacing.window_margin = Margin::same(18);
    style.spacing.menu_margin = Margin::same(6);
    style.spacing.extra_text_line_spacing = 2.0;
    style.spacing.tooltip_width = 420.0;
    // A list that goes on must look so before the pointer is over it.
    style.spacing.scroll.dormant_handle_opacity = 0.35;

    let visuals = &mut style.visuals;
    let shadow = Color32::from_black_alpha(if visuals.dark_mode { 90 } else { 28 });
    if !visuals.dark_mode {
        // The bundled face is a light one, which washes out on white without this.
        visuals.text_options.color_transfer_function = FontColorTransferFunction::Gamma(0.7);
    }
    visuals.panel_fill = tokens.panel;
    visuals.window_fill = tokens.card;
    visuals.window_stroke = Stroke::new(1.0, tokens.line);
    visuals.window_corner_radius = CornerRadius::same(10);
    visuals.menu_corner_radius = CornerRadius::same(8);
    visuals.popup_shadow = Shadow { offset: [0, 4], blur: 14, spread: 0, color: shadow };
    visuals.window_shadow = visuals.popup_shadow;
    visuals.extreme_bg_color = tokens.card;
    visuals.faint_bg_color = tokens.panel.lerp_to_gamma(tokens.hover, 0.5);
    visuals.weak_text_color = Some(tokens.weak);
    visuals.hyperlink_color = tokens.accent;
    visuals.warn_fg_color = tokens.warning;
    visuals.error_fg_color = tokens.error;
    visuals.selection.bg_fill = tokens.card.lerp_to_gamma(tokens.accent, 0.2);
    visuals.selection.stroke = Stroke::new(1.0, tokens.accent);
    visuals.text_cursor.stroke = Stroke::new(1.5, tokens.accent);
    // A blinking cursor would keep an idle window drawing.
    visuals.text_cursor.blink = false;

    let edge = tokens.line.lerp_to_gamma(tokens.weak, 0.2);
    let widgets = &mut visuals.widgets;
    for (state, fill, outline) in [
        (&mut widgets.noninteractive, tokens.panel, tokens.line),
        (&mut widgets.inactive, tokens.card, edge),
        (&mut widgets.hovered, tokens.hover, edge),
        (&mut widgets.active, tokens.hover, tokens.accent),
        (&mut widgets.open, tokens.hover, edge),
    ] {
        state.bg_fill = fill;
        state.weak_bg_fill = fill;
        state.bg_stroke = Stroke::new(1.0, outline);
        state.fg_stroke = Stroke::new(1.0, tokens.text);
        state.corner_radius = CornerRadius::same(RADIUS);
        state.expansion = 0.0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn contrast(a: Color32, b: Color32) -> f32 {
        let luminance = |color: Color32| {
            let linear = egui::Rgba::from(color);
            0.2126 * linear.r() + 0.7152 * linear.g() + 0.0722 * linear.b() + 0.05
        };
        (luminance(a) / luminance(b)).max(luminance(b) / luminance(a))
    }

    #[test]
    fn every_text_colour_meets_wcag_aa() {
        for t in [&LIGHT, &DARK] {
            for color in [t.text, t.weak, t.accent, t.error, t.warning, t.note, t.ok, t.broadcast, t.reduce] {
                for background in [t.panel, t.card] {
                    assert!(contrast(color, background) >= 4.5, "{color:?} on {background:?}");
                }
            }
        }
    }
}
