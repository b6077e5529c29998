//! Reading, inference and checks: on files of each format, and on graphs of awkward shapes.
//!
//! `OPSCOPE_BENCH_MODELS` names a folder of models to time in place of the fixtures.

#[path = "../tests/core/sketch.rs"]
#[allow(dead_code, reason = "the tests use the rest")]
mod sketch;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use divan::Bencher;
use opscope::checks::{self, Context};
use opscope::formats;
use opscope::model::{Binary, Call, GraphId, Model, Operand, Semantics, TensorId};
use opscope::shapes::{self, InputSizes};
use opscope::targets::Target;
use sketch::{Sketch, X};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    divan::main();
}

#[derive(Clone)]
enum Subject {
    File(PathBuf),
    Made(&'static str, fn(&mut Sketch, TensorId, usize), usize),
}

impl Subject {
    fn model(&self) -> Arc<Model> {
        match self {
            Self::File(path) => Arc::new(formats::load(path).expect("it loaded when it was listed")),
            Self::Made(_, build, ops) => {
                let mut sketch = Sketch::new();
                let input = sketch.input("x", "batch 4 height width");
                build(&mut sketch, input, *ops);
                sketch.finish()
            }
        }
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.file_name().unwrap_or_default().display().fmt(f),
            Self::Made(name, _, ops) => write!(f, "{name} {ops}"),
        }
    }
}

fn graph_files(folder: &Path) -> Vec<Subject> {
    let paths = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let is_graph = |path: &Path| formats::load(path).is_ok_and(|model| model.path == path);
    paths
        .flat_map(|path| {
            if path.is_dir() {
                graph_files(&path)
            } else {
                Vec::from_iter(is_graph(&path).then_some(Subject::File(path)))
            }
        })
        .collect()
}

fn files() -> Vec<Subject> {
    graph_files(&std::env::var_os("OPSCOPE_BENCH_MODELS").map_or("tests/fixtures".into(), PathBuf::from))
}

fn chain(sketch: &mut Sketch, input: TensorId, ops: usize) {
    (0..ops).fold(input, |x, _| sketch.conv(x, [4, 4], 1));
}

fn fan_out(sketch: &mut Sketch, input: TensorId, ops: usize) {
    let branches: Vec<_> = (0..ops).map(|_| sketch.mean(input, &[1], true)).collect();
    sketch.op("Concat", &branches, Semantics::concat(Operand::inputs(ops), 1));
}

fn outputs(sketch: &mut Sketch, input: TensorId, ops: usize) {
    let results: Vec<_> = (0..ops).map(|_| sketch.binary("Mul", Binary::Mul, input, input)).collect();
    sketch.builder.graph_mut(GraphId::MAIN).outputs = results;
}

fn nested(sketch: &mut Sketch, input: TensorId, ops: usize) {
    fn level(sketch: &mut Sketch, outer: TensorId, depth: usize, ops: usize) -> TensorId {
        let x = (0..ops).fold(outer, |x, _| sketch.binary("Add", Binary::Add, x, outer));
        if depth == 0 {
            return x;
        }
        let graph = sketch.subgraph(|sketch| level(sketch, x, depth - 1, ops));
        sketch.control(
            &[x],
            &[graph],
            Semantics::If { condition: X, then: Call { graph, arguments: Vec::new() }, otherwise: None },
        )
    }
    level(sketch, input, 39, ops / 40);
}

fn subjects() -> Vec<Subject> {
    let at = |ops| {
        [
            Subject::Made("chain", chain, ops),
            Subject::Made("fan-out", fan_out, ops),
            Subject::Made("outputs", outputs, ops),
            Subject::Made("nested", nested, ops),
        ]
    };
    files().into_iter().chain([10_000, 100_000].into_iter().flat_map(at)).collect()
}

#[divan::bench(args = files(), max_time = 1)]
fn read(subject: &Subject) -> Arc<Model> {
    subject.model()
}

#[divan::bench(args = subjects(), max_time = 1)]
fn infer(bencher: Bencher, subject: &Subject) {
    let model = subject.model();
    bencher.bench_local(|| shapes::infer(&model, &InputSizes::default()));
}

#[divan::bench(args = subjects(), max_time = 1)]
fn check(bencher: Bencher, subject: &Subject) {
    let (model, sizes) = (subject.model(), InputSizes::default());
    let (inferred, target) = (shapes::infer(&model, &sizes), Target::default_for(&model));
    let context = || Context::new(&model, &inferred, &sizes, target, || shapes::infer(&model, &sizes));
    bencher.bench_local(|| checks::run(&context(), &Default::default()));
}
