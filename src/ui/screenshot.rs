//! `--screenshot`: draws one complete frame in the real window, saves it and exits.

use std::path::Path;
use std::sync::Arc;

use eframe::egui_glow::CallbackFn;
use egui::{ColorImage, Context, PaintCallback, Ui, ViewportCommand};

use super::{App, Error};

const SIZE: [f32; 2] = [1600.0, 1000.0];

struct Shoot<'a> {
    app: App,
    path: &'a Path,
    failure: &'a mut Option<String>,
}

pub fn run(ctx: Context, app: App, mut options: eframe::NativeOptions, path: &Path) -> Result<(), Error> {
    ctx.all_styles_mut(|style| style.animation_time = 0.0);
    options.viewport = options.viewport.with_inner_size(SIZE).with_clamp_size_to_monitor_size(false);
    let mut failure = None;
    super::open_window(ctx, Shoot { app, path, failure: &mut failure }, options)?;
    Err(Error::Screenshot(failure.unwrap_or_else(|| "the window closed before it was drawn".to_owned())))
}

impl eframe::App for Shoot<'_> {
    fn ui(&mut self, ui: &mut Ui, frame: &mut eframe::Frame) {
        if self.failure.is_none() {
            *self.failure = self.app.finish_loading().and_then(|()| self.app.destination_check()(self.path)).err();
        }
        if self.failure.is_some() {
            return ui.send_viewport_cmd(ViewportCommand::Close);
        }
        self.app.ui(ui, frame);
        if !self.app.is_busy() && !ui.will_discard() {
            capture(ui, self.path);
        }
    }
}

/// Reads this frame's pixels once all else is painted; egui's own request would cost a second frame.
fn capture(ctx: &Context, path: &Path) {
    let path = path.to_owned();
    let read = CallbackFn::new(move |info, painter| {
        let saved = save(&painter.read_screen_rgba(info.screen_size_px), &path);
        if let Err(error) = &saved {
            eprintln!("error: {error}");
        }
        // Taking down the driver and a large model would take longer than all the rest.
        std::process::exit(if saved.is_ok() { 0 } else { 2 });
    });
    ctx.debug_painter().add(PaintCallback { rect: ctx.content_rect(), callback: Arc::new(read) });
}

fn save(image: &ColorImage, path: &Path) -> std::io::Result<()> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, image.width() as u32, image.height() as u32);
    encoder.set_color(png::ColorType::Rgba);
    encoder.set_compression(png::Compression::Fastest);
    encoder.write_header()?.write_image_data(image.as_raw())?;
    crate::save::atomically(path, &bytes)
}
