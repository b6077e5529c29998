//! Detection, signal and fused transformer ops, each given by its results' shapes.

use super::*;

pub fn lower(node: &Node) -> Option<Lowering> {
    if node.op_type == "NonMaxSuppressionV2" {
        return Some(Lowering::late(suppression));
    }
    transformer(node).or_else(|| Some(detection(node).or_else(|| other(node))?.into()))
}

/// Scores by batch and class are ONNX's form, whose result gives the batch and the class with each box.
fn suppression(forms: &[Form]) -> Option<Plan> {
    let columns = (forms.get(1)?.rank()? > 1).then_some(Size::Fixed(3));
    Some(formula(Category::Other, [Output::new(DType::Int32, std::iter::once(Size::Fresh(0)).chain(columns))]))
}

fn transformer(node: &Node) -> Option<Lowering> {
    let options = node.options;
    let layer = |sizes: Vec<Size>| formula(Category::Layer, [Output::new(X, sizes)]);
    let packed = move |rows, depth| layer(vec![rows, depth, 1.into(), 1.into()]).with_layout(Layout::Nc4hw4);
    // The queries meet the keys, and the scores the values. The keys in an op's own cache are not in the graph.
    let attend = |plan: Plan, queries: Size, keys| plan.with_work(queries * Size::Dim(node.input(keys), 1) * 2).into();
    Some(match node.op_type {
        "Attention" if options.flag("output_c4") => attend(packed(dim(0) * dim(1), dim(2) * dim(3)), Size::Count(X), 1),
        "Attention" => attend(layer(vec![dim(0), dim(1), dim(2) * dim(3)]), Size::Count(X), 1),
        "FmhaV2" => attend(layer(vec![dim(0), dim(1), dim(2) / 3]), Size::Count(X) / 3, 0),
        "Fmhca" => attend(formula(Category::Layer, [Output::like(X)]), Size::Count(X), 1),
        "MoE" => formula(Category::Layer, [Output::like(X)]).into(),
        "SplitGeLU" => formula(Category::Activation, [Output::new(X, [dim(0), dim(1), dim(2) / 2])]).into(),
        "SeqLen2Spatial" => formula(Category::Arithmetic, [Output::like(X)]).into(),
        "GatedRMSNorm" => in_layout_of(1, formula(Category::Normalization, [Output::like(node.input(1))])),
        "LinearAttention" => {
            let (heads, depth) = (options.int("num_v_heads"), options.int("head_v_dim"));
            by_input(move |form| {
                Some(match form.layout? {
                    Layout::Nc4hw4 => packed(dim(0) * heads, depth.into()),
                    _ => layer(vec![dim(0), dim(2), heads.into(), depth.into()]),
                })
            })
        }
        "RoPE" => {
            let outputs = [(0, "num_head"), (1, "kv_num_head")].map(|(slot, heads)| {
                let (input, heads, depth) = (node.input(slot), options.int(heads), options.int("head_dim"));
                if depth == 0 {
                    return Output::like(input);
                }
                Output::new(input.clone(), [1.into(), Size::Dim(input, 0), heads.into(), depth.into()])
            });
            formula(Category::Arithmetic, outputs).with_layout(options.flag("head_dim").then_some(Layout::Nhwc)).into()
        }
        "FusedLinear" => {
            let (has_norm, is_gated) = (options.flag("has_ln"), options.flag("act_silu_mul"));
            let data = node.input(usize::from(has_norm));
            let project = |projection: &Projection| {
                let (rows, rest) = (Size::Dim(data.clone(), 0), Part::Span(data.clone(), 2, None));
                Output::new(data.clone(), [rows.into(), projection.outputs.into(), rest])
            };
            let projected = node.native.projections.iter().take(if is_gated { 1 } else { usize::MAX }).map(project);
            let outputs =
                node.native.projections.iter().fold(Size::Fixed(0), |sum, projection| sum + projection.outputs);
            formula(Category::Layer, projected.chain(has_norm.then(|| Output::like(X))).collect::<Vec<_>>())
                .with_work(Size::Count(data) * outputs)
                .into()
        }
        _ => return None,
    })
}

fn detection(node: &Node) -> Option<Plan> {
    let options = node.options;
    let (second, fixed) = (node.input(1), |name| Size::from(options.int(name)));
    let floats = |sizes: Vec<Size>| Output::new(DType::Float32, sizes);
    let pool = |sizes: Vec<Size>| formula(Category::Pool, [Output::new(X, sizes)]);
    Some(match node.op_type {
        "ROIAlign" | "ROIPooling" => {
            pool(vec![Size::Dim(second, 0), dim(1), fixed("pooledHeight"), fixed("pooledWidth")])
        }
        "CropAndResize" => {
            let [height, width] = [0, 1].map(|at| Size::Value(node.input(3), at));
            pool(vec![Size::Dim(second, 0), height, width, dim(3)])
        }
        "GridSample" if node.native.inputs == 2 => {
            formula(Category::Pool, [Output::new(X, [Part::Span(X, 0, Some(2)), Part::Span(second, 1, Some(-1))])])
        }
        "DetectionOutput" => {
            let boxes = floats(vec![1.into(), 1.into(), fixed("keepTopK"), 6.into()]);
            formula(Category::Other, [boxes]).with_layout(Layout::Nc4hw4)
        }
        "DetectionPostProcess" => formula(
            Category::Other,
            tensorflow::detections(dim(0), fixed("maxDetections") * fixed("maxClassesPerDetection")),
        ),
        "Proposal" => {
            let rows = |width: i64| floats(vec![dim(0) * fixed("afterNmsTopN"), width.into(), 1.into(), 1.into()]);
            formula(Category::Other, [rows(5), rows(1)])
        }
        "PriorBox" => {
            let boxes = dim(2) * dim(3) * priors_per_cell(options)?;
            formula(Category::Data, [floats(vec![1.into(), 2.into(), boxes * 4, 1.into()])]).with_layout(Layout::Nc4hw4)
        }
        _ => return None,
    })
}

fn priors_per_cell(options: Options) -> Option<i64> {
    /// Finding the distinct ratios is quadratic, and real models list a handful.
    const MAX_RATIOS: usize = 64;
    let mut ratios = vec![1.0];
    for &ratio in Some(options.floats("aspectRatios")).filter(|listed| listed.len() <= MAX_RATIOS)? {
        if ratios.iter().all(|known: &f64| (known - ratio).abs() >= 1e-6) {
            ratios.push(ratio);
            ratios.extend(options.flag("flip").then(|| ratio.recip()));
        }
    }
    Some((options.floats("minSizes").len() * ratios.len() + options.floats("maxSizes").len()) as i64)
}

fn other(node: &Node) -> Option<Plan> {
    let options = node.options;
    let second = node.input(1);
    let ints = |size: Size| Output::new(DType::Int32, [size]);
    let (category, outputs) = match node.op_type {
        "Where" => {
            // Old converters wrote no parameter, and then the result has a row for every element.
            let rows = if node.native.has_parameter { Size::Fresh(0) } else { Size::Count(X) };
            (Category::Data, vec![Output::new(DType::Int32, [rows, Size::Rank(X)])])
        }
        "Unique" => {
            let (distinct, all) = (ints(Size::Fresh(0)), ints(Size::Count(X)));
            let indices = if node.outputs > 2 { distinct.clone() } else { all.clone() };
            (Category::Data, vec![Output::new(X, [Size::Fresh(0)]), indices, all, distinct])
        }
        "SetDiff1D" => (Category::Data, vec![Output::new(X, [Size::Fresh(0)])]),
        "Segment" => (Category::Reduction, vec![Output::new(X, [Size::Fresh(0).into(), Part::Span(X, 1, None)])]),
        "UnravelIndex" => {
            (Category::Data, vec![Output::new(DType::Int32, [Size::Dim(second, 0).into(), Part::Span(X, 0, None)])])
        }
        "Histogram" => (Category::Reduction, vec![Output::new(DType::Float32, [options.int("outMaxVal")])]),
        "Det" => (Category::Reduction, vec![Output::new(X, [Part::Span(X, 0, Some(-2))])]),
        "Svd" => (Category::Layer, vec![Output::new(X, [dim(1)]), Output::like(X), Output::new(X, [dim(1), dim(1)])]),
        "Stft" if node.native.inputs > 2 => {
            let frame = Size::Dim(node.input(2), 0);
            let frames = (dim(1) - frame.clone()) / Size::Value(second, 0) + 1;
            let bins = if options.flag("abs") { frame / 2 + 1 } else { frame };
            (Category::Layer, vec![Output::new(DType::Float32, [dim(0), frames, bins, 2.into()])])
        }
        "Raster" if options.has("shape") => {
            let dtype = if options.has("code") { Type::Unknown } else { X.into() };
            (Category::Data, vec![Output::new(dtype, options.ints("shape").iter().copied())])
        }
        _ => return None,
    };
    Some(formula(category, outputs))
}
