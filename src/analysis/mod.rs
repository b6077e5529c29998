//! Load, infer, check: the one entry point that the command line, the window and library users share.

mod gap;
mod summary;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, OnceLock};

pub use gap::Gap;
pub use summary::Summary;

use crate::checks::{self, Context, Finding};
use crate::formats::{self, LoadError};
use crate::model::{Category, Model, OpId, Semantics, Severity};
use crate::shapes::{self, Inference, InputSizes, InputSizesError};
use crate::targets::{Target, TargetError};

/// What the user may choose about an analysis.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    pub sizes: InputSizes,
    /// `ID[@VERSION]`. None means the format's CPU runtime.
    pub target: Option<String>,
    /// Rules that are switched off.
    pub allowed: BTreeSet<String>,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Load(#[from] LoadError),
    #[error(transparent)]
    Sizes(#[from] InputSizesError),
    #[error(transparent)]
    Target(#[from] TargetError),
}

/// A model with its shapes and findings, at one choice of [`Options`].
#[derive(Debug)]
pub struct Analysis {
    /// Shared between analyses of the same file, so that other options need no second read.
    pub model: Arc<Model>,
    pub options: Options,
    pub target: Target,
    pub shapes: Inference,
    /// Errors first, then warnings, then notes.
    pub findings: Vec<Finding>,
    /// Positions in `findings`, sorted by op.
    by_op: Vec<usize>,
    summary: OnceLock<Summary>,
}

impl Analysis {
    /// Reads and analyses the model at `path`: its graph file, its weights file or its folder.
    pub fn open(path: impl AsRef<Path>, options: Options) -> Result<Self, Error> {
        Self::new(Arc::new(formats::load(path.as_ref())?), options)
    }

    pub fn new(model: Arc<Model>, options: Options) -> Result<Self, Error> {
        options.sizes.check(&model)?;
        let target = Target::resolve(options.target.as_deref(), &model)?;
        let shapes = shapes::infer(&model, &options.sizes);
        let open_shapes = || shapes::infer(&model, &options.sizes.reopened(&model, &shapes));
        let findings =
            checks::run(&Context::new(&model, &shapes, &options.sizes, target, open_shapes), &options.allowed);
        let mut by_op: Vec<_> = (0..findings.len()).collect();
        by_op.sort_by_key(|&position| findings[position].op);
        Ok(Self { model, options, target, shapes, findings, by_op, summary: OnceLock::new() })
    }

    /// The findings at an op, the most severe first.
    pub fn findings_at(&self, op: OpId) -> impl Iterator<Item = &Finding> {
        let start = self.by_op.partition_point(|&position| self.findings[position].op < Some(op));
        self.by_op[start..]
            .iter()
            .map(|&position| &self.findings[position])
            .take_while(move |finding| finding.op == Some(op))
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.severity == severity).count()
    }

    /// The op's neutral semantics; empty where it is not understood.
    pub fn steps(&self, op: OpId) -> &[Semantics] {
        self.shapes.steps(&self.model, op)
    }

    pub fn category(&self, op: OpId) -> Category {
        self.shapes.category(&self.model, op)
    }

    /// Counts over the whole model. The first call visits every op.
    pub fn summary(&self) -> &Summary {
        self.summary.get_or_init(|| Summary::of(self))
    }
}
