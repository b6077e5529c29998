//! Fourier transforms and their windows.

use super::*;

pub fn lower(node: &Node) -> Lowered {
    let dtype = || node.dtype_or("output_datatype", DType::Float32);
    Ok(match node.op_type() {
        "HannWindow" | "HammingWindow" | "BlackmanWindow" => {
            formula(Category::Data, [Output::new(dtype(), [value(0)])])
        }
        "MelWeightMatrix" => formula(Category::Data, [Output::new(dtype(), [value(1) / 2 + 1, value(0)])]),
        "STFT" => {
            let frame = match (node.has(2), node.has(3)) {
                (true, _) => dim(2, 0),
                (false, true) => value(3),
                (false, false) => dim(0, 1),
            };
            let frames = (dim(0, 1) - frame.clone()) / value(1) + 1;
            let bins = if node.flag_or_on("onesided") { frame / 2 + 1 } else { frame };
            formula(Category::Layer, [Output::new(X, [dim(0, 0), frames, bins, 2.into()])])
        }
        "DFT" => dft(node),
        _ => return Err(Unlowered::Unknown),
    })
}

fn dft(node: &Node) -> Lowering {
    let (inverse, onesided, has_length, has_axis) =
        (node.flag("inverse"), node.flag("onesided"), node.has(1), node.has(2));
    let default_axis = node.axis(if node.is_before(20) { 1 } else { -2 });
    Lowering::late(move |forms| {
        let rank = forms.first()?.rank()? as i64;
        let given = || forms.get(2)?.ints.as_ref()?.first().copied();
        let axis = if has_axis { given() } else { Some(default_axis) };
        let size = |position: i64| match axis {
            _ if !has_length && !onesided => dim(0, position),
            None => Size::Fresh(position as u8),
            Some(axis) if axis != position && axis != position - rank => dim(0, position),
            Some(_) => {
                let natural = if inverse && onesided { (dim(0, position) - 1) * 2 } else { dim(0, position) };
                let length = if has_length { value(1) } else { natural };
                if onesided && !inverse { length / 2 + 1 } else { length }
            }
        };
        let parts = if inverse && onesided { 1 } else { 2 };
        Some(
            Semantics::formula(Category::Layer, [Output::new(X, (0..rank - 1).map(size).chain([parts.into()]))]).into(),
        )
    })
}
