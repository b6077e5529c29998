//! The anchors, box decoding, region pooling and suppression of object detectors.

use super::node::{Node, Rule, X, dim};
use crate::model::{Category, DType, Operand, Output, Semantics, Size};

/// How many boxes there are, where that depends on their scores.
const BOXES: Size = Size::Fresh(0);

pub fn rule(name: &str) -> Option<Rule> {
    Some(match name {
        "yolo_box" => |n| {
            let count = dim(2) * dim(3) * (n.ints("anchors").len() as i64 / 2);
            n.also_shaped("Scores", Output::new(X, [dim(0), count.clone(), n.int("class_num")?.into()]));
            n.give_shaped(Category::Data, Output::new(X, [dim(0), count, 4.into()]))
        },
        "prior_box" => |n| {
            let count = n.floats("min_sizes").len().checked_mul(aspect_ratios(n))? + n.floats("max_sizes").len();
            anchors(n, (count as i64).into())
        },
        "density_prior_box" => |n| {
            let squares = n.ints("densities").iter().try_fold(0i64, |sum, &d| sum.checked_add(d.checked_mul(d)?))?;
            anchors(n, Size::from(squares) * n.floats("fixed_ratios").len() as i64)
        },
        "anchor_generator" => {
            |n| anchors(n, Size::from(n.floats("anchor_sizes").len() as i64) * n.floats("aspect_ratios").len() as i64)
        }
        "box_coder" => |n| {
            let (priors, targets) = (n.input("PriorBox")?, n.input("TargetBox")?);
            let encoded = Output::new(targets.clone(), [Size::Dim(targets.clone(), 0), Size::Dim(priors, 0), 4.into()]);
            let decodes = n.text("code_type").starts_with("decode");
            n.give_shaped(Category::Data, if decodes { Output::like(targets) } else { encoded })
        },
        "box_clip" | "polygon_box_transform" => |n| n.give_shaped(Category::Data, Output::like(X)),
        "iou_similarity" => |n| n.give_shaped(Category::Data, Output::new(X, [dim(0), Size::Dim(n.input("Y")?, 0)])),
        "roi_align" | "roi_pool" | "psroi_pool" | "prroi_pool" => |n| {
            let (regions, channels) =
                (Size::Dim(n.input("ROIs|boxes")?, 0), n.int("output_channels").map_or(dim(1), Size::from));
            let shape = [regions, channels, n.int("pooled_height")?.into(), n.int("pooled_width")?.into()];
            n.also_shaped("Argmax", Output::new(DType::Int64, shape.clone()));
            n.give_shaped(Category::Pool, Output::new(X, shape))
        },
        "nms" => |n| n.give_shaped(Category::Data, Output::new(DType::Int64, [BOXES])),
        "multiclass_nms" | "multiclass_nms2" | "multiclass_nms3" | "matrix_nms" => |n| {
            let images = n.input("RoisNum").map_or(dim(0), Size::Count);
            n.also_shaped("Index", Output::new(DType::Int32, [BOXES, 1.into()]));
            n.also_shaped("NmsRoisNum|RoisNum", Output::new(DType::Int32, [images]));
            // A row is a label, a score and the coordinates.
            n.give_shaped(Category::Data, Output::new(X, [BOXES, dim(-1) + 2]))
        },
        "retinanet_detection_output" => |n| n.give_shaped(Category::Data, Output::new(X, [BOXES, 6.into()])),
        "generate_proposals" | "generate_proposals_v2" => |n| {
            let scores = n.input("Scores")?;
            n.also_shaped("RpnRoiProbs", Output::new(scores.clone(), [BOXES, 1.into()]));
            n.also_shaped("RpnRoisNum", Output::new(DType::Int32, [Size::Dim(scores.clone(), 0)]));
            n.give_shaped(Category::Data, Output::new(scores, [BOXES, 4.into()]))
        },
        "collect_fpn_proposals" => |n| {
            if let Some(counts) = n.input("MultiLevelRoIsNum") {
                n.also_shaped("RoisNum", Output::like(counts));
            }
            n.give_shaped(Category::Data, Output::new(n.input("MultiLevelRois")?, [BOXES, 4.into()]))
        },
        "distribute_fpn_proposals" => distribute,
        _ => return None,
    })
}

/// The number of distinct ratios, counting 1 and, with `flip`, each one's inverse.
fn aspect_ratios(n: &Node) -> usize {
    let given = n.floats("aspect_ratios").iter().copied();
    let inverses = given.clone().filter(|_| n.flag("flip")).map(f64::recip);
    let mut ratios: Vec<_> = given.chain(inverses).chain([1.0]).collect();
    ratios.sort_by(f64::total_cmp);
    ratios.dedup_by(|a, b| (*a - *b).abs() < 1e-6);
    ratios.len()
}

fn anchors(n: &mut Node, per_cell: Size) -> Option<Operand> {
    let boxes = match n.flag("flatten_to_2d") {
        true => Output::new(X, [dim(2) * dim(3) * per_cell, 4.into()]),
        false => Output::new(X, [dim(2), dim(3), per_cell, 4.into()]),
    };
    n.also_shaped("Variances|var", boxes.clone());
    n.give_shaped(Category::Data, boxes)
}

fn distribute(n: &mut Node) -> Option<Operand> {
    let regions = n.input("FpnRois")?;
    n.also_shaped("RestoreIndex", Output::new(DType::Int32, [Size::Dim(regions.clone(), 0), 1.into()]));
    if let Some(counts) = n.input("RoisNum") {
        n.also_shaped("MultiLevelRoIsNum", Output::like(counts));
    }
    let levels = (0..=u8::MAX).take(n.output_count("MultiFpnRois"));
    let outputs: Vec<_> = levels.map(|level| Output::new(regions.clone(), [Size::Fresh(level), 4.into()])).collect();
    n.give(Semantics::formula(Category::Data, outputs))
}
