//! The command line. Results go to standard output, and everything else to standard error.

mod check;
mod cost;
mod diff;
mod dump;
mod explain;
mod extract;
mod options;
mod render;
mod search;
mod targets;
mod weights;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};

use options::AnalysisArgs;

use crate::report::plain;

/// Finds the op that breaks a converted neural-network model, and says why and how to fix it.
///
/// Without a subcommand it opens the window. Exit status: 0 fine; 1 a finding or a difference; 2 bad usage or a file
/// that gives no graph.
#[derive(Parser)]
#[command(name = "opscope", version, args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    window: WindowArgs,
}

#[derive(Subcommand)]
enum Command {
    Check(check::Check),
    Dump(dump::Dump),
    Render(render::Render),
    Diff(diff::Diff),
    Search(search::Search),
    Weights(weights::Weights),
    Cost(cost::Cost),
    Explain(explain::Explain),
    Targets(targets::Targets),
    Extract(extract::Extract),
    /// Print a completion script for a shell
    Completions {
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
struct WindowArgs {
    /// A model file, its weights file or its folder
    model: Option<PathBuf>,
    /// Start with this op or tensor selected
    #[arg(long, value_name = "NAME", requires = "model")]
    select: Option<String>,
    /// Start with every scope open and no shape arithmetic folded
    #[arg(long)]
    unfold: bool,
    /// Start in the dark theme
    #[arg(long)]
    dark: bool,
    /// Show this model beside it
    #[arg(long, value_name = "OTHER", requires = "model")]
    compare: Option<PathBuf>,
    /// Save the window as a PNG once all is drawn, and exit
    #[arg(long, value_name = "OUT.png")]
    screenshot: Option<PathBuf>,
    #[command(flatten)]
    analysis: AnalysisArgs,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum OutputFormat {
    #[default]
    Text,
    Json,
}

/// How a subcommand that ran to its end went. Its value is the exit status.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Fine = 0,
    /// `check` found a fault, or `diff` a difference.
    Found = 1,
    Failed = 2,
}

/// An error is printed, and gives exit status 2.
type Outcome = Result<Status, Box<dyn std::error::Error>>;

/// Runs the program with the process's arguments.
pub fn main() -> ExitCode {
    let Cli { command, window } = Cli::parse();
    let status = match command {
        None => open_window(window),
        Some(Command::Check(check)) => check.run(),
        Some(Command::Dump(dump)) => dump.run(),
        Some(Command::Render(render)) => render.run(),
        Some(Command::Diff(diff)) => diff.run(),
        Some(Command::Search(search)) => search.run(),
        Some(Command::Weights(weights)) => weights.run(),
        Some(Command::Cost(cost)) => cost.run(),
        Some(Command::Explain(explain)) => explain.run(),
        Some(Command::Extract(extract)) => extract.run(),
        Some(Command::Targets(targets)) => targets.run(),
        Some(Command::Completions { shell }) => completions(shell),
    };
    ExitCode::from(status.unwrap_or_else(|error| complain(&error)) as u8)
}

fn complain(error: &dyn std::fmt::Display) -> Status {
    // With standard error closed there is nobody left to tell.
    let _ = writeln!(io::stderr(), "error: {}", plain(&error.to_string()));
    Status::Failed
}

/// Writes to standard output, with colours only on a terminal. A closed pipe ends the output, and is no error.
fn print(text: &str) -> io::Result<()> {
    ignore_closed_pipe(anstream::stdout().lock().write_all(text.as_bytes()))
}

fn ignore_closed_pipe(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

fn completions(shell: clap_complete::Shell) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "opscope", &mut script);
    print(&String::from_utf8_lossy(&script))?;
    Ok(Status::Fine)
}

#[cfg(feature = "ui")]
fn open_window(WindowArgs { model, select, unfold, dark, compare, screenshot, analysis }: WindowArgs) -> Outcome {
    crate::ui::run(crate::ui::Launch {
        model,
        options: analysis.options(),
        select,
        unfold,
        dark,
        compare,
        screenshot,
    })?;
    Ok(Status::Fine)
}

#[cfg(not(feature = "ui"))]
fn open_window(_: WindowArgs) -> Outcome {
    Err("this build has no window; use `opscope check` or `opscope render`, or build with the `ui` feature".into())
}
