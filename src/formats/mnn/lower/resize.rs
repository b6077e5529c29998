//! Ops that change an image's spatial sizes.

use super::*;

/// From this release on, a size list as long as the rank also sets the batch and the channels.
const RESIZES_EVERY_AXIS: Version = Version(3, 0, 0);

pub fn lower(node: &Node) -> Option<Lowering> {
    let options = node.options;
    Some(match node.op_type {
        "Interp" | "Interp3D" if node.native.inputs > 1 => {
            let every_axis = node.native.version.is_some_and(|version| version >= RESIZES_EVERY_AXIS);
            Lowering::late(move |forms| by_size_input(forms.first()?, forms.get(1)?, every_axis))
        }
        "Interp" | "Interp3D" => {
            let sizes = options.each(&["outputDepth", "outputHeight", "outputWidth"]);
            let scales = ["depthScale", "heightScale", "widthScale"].map(|name| options.float(name));
            by_input(move |form| {
                let skipped = usize::from(form.rank()? != 5);
                let (sizes, scales) = (&sizes[skipped..], &scales[skipped..]);
                let resize = spatial(form, sizes.len());
                let resize = if sizes.contains(&0) {
                    Resize { scales: Operand::Floats(scales.to_vec()), ..resize }
                } else {
                    Resize { sizes: Operand::Ints(sizes.to_vec()), ..resize }
                };
                Some(Plan::default().then(resize))
            })
        }
        "Resize" => {
            let scales = Operand::Floats(vec![options.float("yScale"), options.float("xScale")]);
            Semantics::from(Resize { input: X, axes: Some(vec![2, 3]), scales, ..Resize::default() }).into()
        }
        "DepthToSpace" | "SpaceToDepth" => {
            let (block, unfolds) = (options.int("blockSize"), node.op_type == "DepthToSpace");
            by_input(move |form| {
                let (channel, first) = image_axes(form);
                let depth = if unfolds { dim(channel) / (block * block) } else { dim(channel) * (block * block) };
                let spatial =
                    [first, first + 1].map(|axis| if unfolds { dim(axis) * block } else { dim(axis) / block });
                Some(formula(Category::Shape, [image(form, dim(0), depth, spatial)]))
            })
        }
        "SpaceToBatchND" | "BatchToSpaceND" => {
            let (block, padding) = (node.list_or_input("blockShape", 1), node.list_or_input("padding", 2));
            let (listed, folds) = (options.ints("blockShape").len() as i64, node.op_type == "SpaceToBatchND");
            Lowering::late(move |forms| {
                let count = if listed > 0 { listed } else { forms.get(1)?.size(0)? };
                let first = image_axes(forms.first()?).1;
                Some(formula(Category::Shape, [tensorflow::space_batch(X, first, count, [&block, &padding], folds)?]))
            })
        }
        _ => return None,
    })
}

fn spatial(form: &Form, count: usize) -> Resize {
    Resize { input: X, axes: Some((image_axes(form).1..).take(count).collect()), ..Resize::default() }
}

/// The second input means what its length says: one entry per axis, or height and width.
fn by_size_input(data: &Form, list: &Form, every_axis: bool) -> Option<Plan> {
    let (rank, length, is_float) = (data.rank()? as i64, list.size(0)?, list.dtype?.is_float());
    let mut plan = Plan::default();
    let mut values = Operand::Input(1);
    if length == rank {
        let mut axes = None;
        if !every_axis && rank > 2 {
            let (starts, ends) = (Operand::Ints(vec![2]), Operand::Ints(vec![rank]));
            values = plan.push(Slice { input: values, starts, ends, ..Slice::default() });
            axes = Some((2..rank).collect());
        }
        let (sizes, scales) = if is_float { (Operand::Absent, values) } else { (values, Operand::Absent) };
        return Some(plan.then(Resize { input: X, axes, sizes, scales, ..Resize::default() }));
    }
    if length != 2 {
        plan.problems.push(wrong_length(rank, length));
        return Some(plan.then(Semantics::formula(Category::Pool, [Output { dtype: X.into(), shape: None }])));
    }
    if is_float {
        plan.problems.push(Problem::new(
            ProblemKind::ResizeSize,
            Severity::Warning,
            "The size input holds two floats. MNN reads any two values as the output's height and width, even if they \
             are scales: scales of [2, 2] give a 2×2 image, without a message.",
            format!(
                "Export the Resize without the axes attribute, with one scale for each of the {rank} axes, such as [1, 1, 2, 2]."
            ),
        ));
        values = plan.push(Semantics::cast(values, DType::Int32));
    }
    Some(plan.then(Resize { sizes: values, ..spatial(data, 2) }))
}

fn wrong_length(rank: i64, length: i64) -> Problem {
    let message = format!(
        "The size input has length {length}, but MNN takes {rank} values (one per axis) or 2 (height and width). It \
         prints \"Tensorflow's interp's shape should be length two\" and stops; offline quantisation carries on and \
         segfaults in the next convolution."
    );
    let help = if length == 0 {
        "The converter kept the Resize's empty sizes input in place of its scales. Remove the empty input from the ONNX \
         model, or convert with MNN 3.6 or later."
            .to_owned()
    } else {
        format!(
            "Export the Resize with {rank} sizes or scales, batch and channels included, and without the axes attribute, which the converter drops."
        )
    };
    Problem::new(ProblemKind::ResizeSize, Severity::Error, message, help)
}
