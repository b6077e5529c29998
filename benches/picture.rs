//! The cost of the picture by stage: layout, scene and frame. Arguments are numbers of ops.

#[allow(dead_code, reason = "shared with the tests, which use the rest")]
#[path = "../tests/picture/models.rs"]
mod models;

use std::sync::Arc;

use divan::Bencher;
use opscope::analysis::Analysis;
use opscope::layout::{Diagram, Group, Net, Node, Size};
use opscope::scene::{Scene, View};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const SIZES: [u32; 3] = [1_000, 10_000, 100_000];

fn main() {
    divan::main();
}

fn analysis(ops: u32) -> Arc<Analysis> {
    Arc::new(models::analyse_at(&models::transformer(ops as usize / models::OPS_PER_LAYER, None), &[]))
}

#[divan::bench_group(sample_count = 5)]
mod layout {
    use super::*;

    fn diagram(count: u32, edges: impl Iterator<Item = (u32, Vec<u32>)>) -> Diagram {
        Diagram {
            nodes: vec![Node { size: Size::new(60.0, 22.0), group: None, weight: 1 }; count as usize],
            nets: edges.map(|(source, targets)| Net { source, targets, label: Size::new(70.0, 14.0) }).collect(),
            ..Diagram::default()
        }
    }

    fn run(bencher: Bencher, diagram: Diagram) {
        bencher.bench(|| opscope::layout::layout(&diagram, &|_| Size::new(60.0, 18.0)));
    }

    fn links(count: u32) -> impl Iterator<Item = (u32, Vec<u32>)> {
        (1..count).map(|at| (at - 1, vec![at]))
    }

    #[divan::bench(args = SIZES)]
    fn chain(bencher: Bencher, count: u32) {
        run(bencher, diagram(count, links(count)));
    }

    #[divan::bench(args = SIZES)]
    fn fan_out(bencher: Bencher, count: u32) {
        run(bencher, diagram(count, [(0, (1..count).collect())].into_iter()));
    }

    #[divan::bench(args = SIZES)]
    fn many_outputs(bencher: Bencher, count: u32) {
        run(bencher, diagram(count, (1..count).map(|at| (0, vec![at]))));
    }

    #[divan::bench(args = SIZES)]
    fn long_skips(bencher: Bencher, count: u32) {
        run(
            bencher,
            diagram(count, links(count).chain((0..count - 90).step_by(3).map(|at| (at, vec![at + 2 + at % 88])))),
        );
    }

    #[divan::bench(args = SIZES)]
    fn deep_nesting(bencher: Bencher, count: u32) {
        let mut nested = diagram(count, links(count));
        nested.groups =
            (0..count).map(|at| Group { title: Size::new(40.0, 16.0), parent: at.checked_sub(1) }).collect();
        (0..).zip(&mut nested.nodes).for_each(|(at, node)| node.group = Some(at));
        run(bencher, nested);
    }
}

#[divan::bench_group(sample_count = 5)]
mod scene {
    use super::*;

    #[divan::bench(args = SIZES)]
    fn overview(bencher: Bencher, ops: u32) {
        let analysis = analysis(ops);
        bencher.bench(|| Scene::build(&analysis, &View::default(), None));
    }

    #[divan::bench(args = SIZES)]
    fn unfolded(bencher: Bencher, ops: u32) {
        let analysis = analysis(ops);
        bencher.bench(|| Scene::build(&analysis, &View::unfolded(), None));
    }

    /// After an input size is edited.
    #[divan::bench(args = SIZES)]
    fn relabelled(bencher: Bencher, ops: u32) {
        let before = Scene::build(&analysis(ops), &View::unfolded(), None);
        let edited = Arc::new(models::analyse_at(&before.analysis().model, &[("batch", 2), ("seq", 64)]));
        bencher.bench(|| Scene::build(&edited, before.view(), Some(&before)));
    }
}

/// Building and tessellating a frame of 100,000 unfolded ops while the zoom changes. Arguments are zooms.
#[cfg(feature = "ui")]
#[divan::bench(args = [1.0, 0.6, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001, 0.0001], sample_count = 100)]
fn frame(bencher: Bencher, zoom: f64) {
    use opscope::model::OpId;
    use opscope::scene::{Item, Marks};

    let scene = Arc::new(Scene::build(&analysis(100_000), &View::unfolded(), None));
    let middle = Item::Op(OpId(50_000));
    let marks = Marks { selected: Some(middle), broadcasts: true, ..Marks::default() };
    let (context, mut canvas) = (egui::Context::default(), opscope::ui::canvas::Canvas::default());
    canvas.reveal(middle);
    let mut count = 0;
    let mut frame = || {
        let screen_rect = Some(egui::Rect::from_min_size(egui::Pos2::ZERO, egui::vec2(1600.0, 1000.0)));
        let mut output = context
            .run_ui(egui::RawInput { screen_rect, ..Default::default() }, |ui| drop(canvas.show(ui, &scene, &marks)));
        output.textures_delta.clear();
        count += 1;
        canvas.set_zoom(zoom * (1.0 + f64::from(count % 10) / 100.0));
        context.tessellate(output.shapes, output.pixels_per_point)
    };
    frame();
    bencher.bench_local(frame);
}
