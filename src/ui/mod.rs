//! The desktop window.
//!
//! Panels draw from the state and push actions, which are applied once the frame is built. Reading, analysis and
//! layout run as tasks, so a frame never waits for them.

mod action;
mod app;
pub mod canvas;
mod command;
mod cut;
mod derived;
mod dialog;
mod document;
mod help;
mod history;
mod icons;
mod inspector;
mod load;
mod menu;
mod pane;
mod path_prompt;
mod samples;
mod screenshot;
mod settings;
mod sidebar;
mod start;
mod status;
mod task;
mod theme;
mod toolbar;
mod tools;
mod watch;
mod widgets;

use std::path::PathBuf;

pub use app::{App, Desktop};

use crate::analysis::Options;

/// What the command line asks of the window.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    pub model: Option<PathBuf>,
    pub options: Options,
    /// The name of an op, a tensor or a group.
    pub select: Option<String>,
    pub unfold: bool,
    /// Start in the dark theme, whatever the settings say.
    pub dark: bool,
    pub compare: Option<PathBuf>,
    /// Save the first complete frame here, and exit. The user's settings are neither read nor written.
    pub screenshot: Option<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "{0}. Without one, `opscope check MODEL` lists the findings and `opscope render MODEL -o graph.svg` draws the graph"
    )]
    NoWindow(String),
    #[error("{0}")]
    Screenshot(String),
}

/// Opens the window, and returns when it is closed. With [`Launch::screenshot`], success ends the process.
pub fn run(mut launch: Launch) -> Result<(), Error> {
    let screenshot = launch.screenshot.take();
    let desktop = if screenshot.is_some() { Desktop::default() } else { Desktop::of_user() };
    // Made ahead of the window, so that the model is read while the graphics driver starts.
    let ctx = egui::Context::default();
    let app = App::new(&ctx, launch, desktop);
    if screenshot.is_none() {
        theme::follow_linux_desktop(&ctx);
    }
    let viewport = egui::ViewportBuilder::default().with_app_id("opscope").with_icon(icons::application(64));
    let options = |viewport| eframe::NativeOptions {
        viewport,
        renderer: eframe::Renderer::Glow,
        dithering: false,
        ..Default::default()
    };
    match screenshot {
        Some(path) => screenshot::run(ctx, app, options(viewport), &path),
        None => {
            let viewport = viewport.with_inner_size([1440.0, 900.0]).with_min_inner_size([640.0, 360.0]);
            open_window(ctx, app, options(viewport.with_clamp_size_to_monitor_size(true)))
        }
    }
}

fn open_window(ctx: egui::Context, app: impl eframe::App, options: eframe::NativeOptions) -> Result<(), Error> {
    eframe::run_native_ext("opscope", options, Some(ctx), Box::new(|_| Ok(Box::new(app)))).map_err(|error| {
        Error::NoWindow(match error {
            eframe::Error::Winit(_) | eframe::Error::WinitEventLoop(_) => {
                "the window needs a display, and none could be opened".to_owned()
            }
            other => format!("the window needs an OpenGL 2.0 driver ({other})"),
        })
    })
}
