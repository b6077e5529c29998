//! `opscope render`.

use std::path::PathBuf;
use std::sync::Arc;

use clap::{Args, ValueEnum};

use super::{AnalysisArgs, Outcome, Status};
use crate::export;
use crate::layout::Direction;
use crate::scene::{Focus, Item, Marks, Reach, Scene, View};

/// Draw the graph as SVG or PNG, with its shapes, highlights and findings
#[derive(Args)]
pub(super) struct Render {
    model: PathBuf,
    /// The file to write
    #[arg(short, long, value_name = "OUT.svg|OUT.png")]
    output: PathBuf,
    /// Open every scope and fold no shape arithmetic
    #[arg(long)]
    unfold: bool,
    /// Mark this op, tensor or group, and draw the graph that it is in
    #[arg(long, value_name = "NAME")]
    select: Option<String>,
    /// Draw only the part round this op, tensor or group
    #[arg(long, value_name = "NAME")]
    focus: Option<String>,
    /// Which part that is
    #[arg(long, value_enum, default_value = "neighbours", requires = "focus")]
    reach: Reach,
    /// Pick these ops out and dim the rest
    #[arg(long, value_enum, value_delimiter = ',')]
    highlight: Vec<Highlight>,
    /// Run the graph from left to right
    #[arg(long)]
    horizontal: bool,
    /// Use the dark theme
    #[arg(long)]
    dark: bool,
    #[command(flatten)]
    analysis: AnalysisArgs,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Highlight {
    Broadcasts,
    ReduceAxes,
}

impl Render {
    pub fn run(self) -> Outcome {
        let analysis = Arc::new(self.analysis.analyse(&self.model)?);
        let mut view = if self.unfold { View::unfolded() } else { View::default() };
        view.direction = if self.horizontal { Direction::LeftToRight } else { Direction::TopDown };
        let mut scene = Scene::build(&analysis, &view, None);

        let find = |name: &String| {
            scene
                .item_named(name)
                .ok_or_else(|| format!("{} has no op, tensor or group named \"{name}\"", self.model.display()))
        };
        let focused: Option<Item> = self.focus.as_ref().map(find).transpose()?;
        let selected = self.select.as_ref().map(find).transpose()?;
        for item in selected.into_iter().chain(focused) {
            view.reveal(&scene, item);
        }
        view.focus = focused.map(|item| Focus { item, reach: self.reach });
        if view != *scene.view() {
            scene = Scene::build(&analysis, &view, Some(&scene));
        }

        let marks = Marks {
            selected: selected.or(focused),
            broadcasts: self.highlight.contains(&Highlight::Broadcasts),
            reductions: self.highlight.contains(&Highlight::ReduceAxes),
            ..Marks::default()
        };
        export::save(&scene, &marks, self.dark, &self.output)?;
        Ok(Status::Fine)
    }
}
