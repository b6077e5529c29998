//! Convolutions and pooling.

use crate::model::{
    Channels, Clash, Conv, Filter, FilterOrder, Operand, Padding, Pool, PoolExtent, Rounding, Transposed, Type, Window,
};
use crate::shapes::step::{Rule, Step, Stop};
use crate::shapes::{Axis, Dim, Info, Reason, Role, Shape, Side};

/// The height of a line of text, about the smallest image that models are fed.
const SMALL_IMAGE: i64 = 32;

/// A tensor's axes by what they are to a window.
struct Image {
    batch: Option<Axis>,
    channel: Axis,
    spatial: Vec<Axis>,
    order: Channels,
}

impl Image {
    fn split(step: &mut Step, shape: &Shape, order: Channels) -> Rule<Self> {
        let (batch, channel, spatial) = match (order, &shape[..]) {
            (Channels::First, [batch, channel, spatial @ ..]) | (Channels::Last, [batch, spatial @ .., channel]) => {
                (Some(batch), channel, spatial)
            }
            (Channels::Leading, [channel, spatial @ ..]) => (None, channel, spatial),
            _ => return Err(step.fail(Clash::Operand, format!("the input {shape} has too few axes to be an image"))),
        };
        Ok(Self { batch: batch.cloned(), channel: channel.clone(), spatial: spatial.to_vec(), order })
    }

    fn join(self) -> Info {
        let roles: &[Role] = match self.spatial.len() {
            2 => &[Role::Height, Role::Width],
            3 => &[Role::Depth, Role::Height, Role::Width],
            _ => &[],
        };
        let spatial = self
            .spatial
            .into_iter()
            .enumerate()
            .map(|(at, axis)| Axis { role: roles.get(at).copied().or(axis.role), ..axis });
        let channel = [self.channel.with_role(Role::Channel)];
        let batch = self.batch.into_iter();
        match self.order {
            Channels::Last => batch.chain(spatial).chain(channel).collect::<Shape>().into(),
            _ => batch.chain(channel).chain(spatial).collect::<Shape>().into(),
        }
    }

    fn expect_spatial(&self, step: &mut Step, count: usize) -> Rule<()> {
        if self.spatial.len() == count {
            return Ok(());
        }
        Err(step.fail(
            Clash::Operand,
            format!("the window has {count} spatial axes, but the input has {}", self.spatial.len()),
        ))
    }
}

/// A filter's sizes over all groups.
struct Kernel {
    /// None where any number of channels will do.
    inputs: Option<Side>,
    outputs: Axis,
    sizes: Vec<Dim>,
}

fn kernel(step: &mut Step, conv: &Conv) -> Rule<Kernel> {
    let (weights, order) = match &conv.filter {
        Filter::Tensor(weights, order) => (weights, *order),
        Filter::Stated { inputs, outputs } => {
            let inputs = inputs.map(|count| Side { tensor: None, axis: count.into() });
            return Ok(Kernel {
                inputs,
                outputs: (*outputs).into(),
                sizes: conv.window.kernel.iter().map(|&size| size.into()).collect(),
            });
        }
    };
    if conv.dtype == Type::Natural {
        step.same_dtype([&conv.input, weights])?;
    }
    let shape = step.shape(weights)?;
    let all_groups = |axis: &Axis| axis.resized(&axis.size * conv.groups);
    let (inputs, outputs, sizes) = match (order, &shape[..]) {
        (FilterOrder::OutInKernel, [outputs, inputs, sizes @ ..])
        | (FilterOrder::OutKernelIn, [outputs, sizes @ .., inputs])
        | (FilterOrder::KernelInOut, [sizes @ .., inputs, outputs]) => {
            (Some(all_groups(inputs)), outputs.clone(), sizes)
        }
        (FilterOrder::InOutKernel, [inputs, outputs, sizes @ ..])
        | (FilterOrder::KernelOutIn, [sizes @ .., outputs, inputs]) => {
            (Some(inputs.clone()), all_groups(outputs), sizes)
        }
        (FilterOrder::Depthwise, [_, sizes @ .., outputs]) => (None, outputs.clone(), sizes),
        _ => return Err(step.fail(Clash::Operand, format!("the filter {shape} has too few axes"))),
    };
    Ok(Kernel {
        inputs: inputs.map(|axis| step.side(weights, &axis)),
        outputs,
        sizes: sizes.iter().map(|axis| axis.size.clone()).collect(),
    })
}

pub fn conv(step: &mut Step, conv: &Conv) -> Rule {
    let shape = step.shape(&conv.input)?;
    let kernel = kernel(step, conv)?;
    let mut image = Image::split(step, &shape, conv.channels)?;
    if image.spatial.len() != kernel.sizes.len() {
        let (count, rank) = (kernel.sizes.len(), shape.len() - image.spatial.len() + kernel.sizes.len());
        let detail = format!("a filter with {count} spatial axes takes an input of rank {rank}, not {shape}");
        return Err(step.fail_peculiarly(Clash::Conv, detail, Vec::new()));
    }
    let channels = step.side(&conv.input, &image.channel);
    let is_depthwise = matches!(conv.filter, Filter::Tensor(_, FilterOrder::Depthwise));
    if let Some(inputs) = kernel.inputs {
        let grouped = if conv.groups > 1 {
            format!(" ({} groups of {})", conv.groups, inputs.axis.size.floor_div(&conv.groups.into()))
        } else {
            String::new()
        };
        step.agree(Clash::Conv, [channels, inputs], |a, b| {
            let plural = if a.is(1) { "" } else { "s" };
            format!("the input {shape} has {a} channel{plural}, but the filter takes {b}{grouped}")
        })?;
    } else if let Some((inputs @ 1.., outputs)) = image.channel.size.int().zip(kernel.outputs.size.int())
        && is_depthwise
        && outputs % inputs != 0
    {
        let detail = format!(
            "the input {shape} has {inputs} channels, but the filter has {outputs}, which is no multiple of that"
        );
        return Err(step.fail_between(Clash::Conv, detail, vec![channels]));
    }
    if let (Filter::Tensor(_, FilterOrder::OutInKernel), Some(outputs), groups @ 2..) =
        (&conv.filter, kernel.outputs.size.int(), conv.groups)
        && outputs % groups != 0
    {
        let detail = format!("its {outputs} filters do not divide into {groups} groups");
        return Err(step.fail_peculiarly(Clash::Conv, detail, Vec::new()));
    }
    if let Some([length]) =
        step.get(&conv.bias).and_then(|bias| bias.shape).as_deref().filter(|_| step.has_elements(&conv.bias))
    {
        let sides = [Side { tensor: None, axis: kernel.outputs.clone() }, step.side(&conv.bias, length)];
        step.agree_peculiarly(Clash::Conv, sides, |a, b| {
            format!("the filter gives {a} channels, but the bias has {b}")
        })?;
    }

    let before = std::mem::take(&mut image.spatial);
    image.spatial = match &conv.transposed {
        Some(transposed) => spread(step, &before, &kernel.sizes, conv, transposed)?,
        None => slide(step, Clash::Conv, &conv.input, &before, &kernel.sizes, &conv.window)?,
    };
    step.refuse_negative(Clash::Operand, &conv.input, &image.spatial)?;
    let per_group = if is_depthwise { Dim::ONE } else { image.channel.size.floor_div(&conv.groups.into()) };
    let positions = if conv.transposed.is_some() { &before } else { &image.spatial };
    let factors = image.batch.iter().chain(positions).chain([&kernel.outputs]).map(|axis| axis.size.clone());
    step.facts.work.push(factors.chain(kernel.sizes).chain([per_group]).collect());
    image.channel = kernel.outputs;
    Ok(image.join())
}

pub fn pool(step: &mut Step, pool: &Pool) -> Rule {
    let shape = step.shape(&pool.input)?;
    let mut image = Image::split(step, &shape, pool.channels)?;
    image.spatial = match &pool.extent {
        PoolExtent::Global => image.spatial.iter().map(|axis| axis.resized(Dim::ONE)).collect(),
        PoolExtent::Adaptive(sizes) => {
            let sizes = step.sizes(sizes)?;
            image.expect_spatial(step, sizes.len())?;
            sizes
        }
        PoolExtent::Window(window) => {
            image.expect_spatial(step, window.kernel.len())?;
            slide(
                step,
                Clash::Operand,
                &pool.input,
                &image.spatial,
                &window.kernel.iter().map(|&size| size.into()).collect::<Vec<_>>(),
                window,
            )?
        }
    };
    Ok(image.join())
}

/// A window along one axis.
struct Stride {
    stride: i64,
    /// The kernel's size with its dilation.
    reach: Dim,
    /// None for "same".
    padding: Option<(i64, i64)>,
}

fn stride_along(step: &mut Step, window: &Window, kernel: &Dim, axis: usize) -> Rule<Stride> {
    let (stride, dilation) = (*window.strides.get(axis).unwrap_or(&1), *window.dilations.get(axis).unwrap_or(&1));
    if stride < 1 || dilation < 1 {
        return Err(step.fail(
            Clash::Operand,
            format!("the stride is {stride} and the dilation {dilation}; both must be at least 1"),
        ));
    }
    let padding = match &window.padding {
        Padding::None => Some((0, 0)),
        Padding::Explicit(pads) => Some(pads.get(axis).copied().unwrap_or_default()),
        Padding::Same => None,
    };
    Ok(Stride { stride, reach: (kernel - 1) * dilation + 1, padding })
}

fn slide(
    step: &mut Step,
    clash: Clash,
    input: &Operand,
    spatial: &[Axis],
    kernel: &[Dim],
    window: &Window,
) -> Rule<Vec<Axis>> {
    let along = |(position, (axis, kernel)): (usize, (&Axis, &Dim))| {
        let Stride { stride, reach, padding } = stride_along(step, window, kernel, position)?;
        let stride = Dim::from(stride);
        let Some((before, after)) = padding else { return Ok(axis.resized(axis.size.ceil_div(&stride))) };
        let room = &axis.size + before + after - &reach;
        let size = match window.rounding {
            Rounding::Floor | Rounding::Whole => room.floor_div(&stride) + 1,
            Rounding::TowardZero if room.int().is_some() => room.trunc_div(&stride) + 1,
            // The two differ only for an input smaller than the window, so only a plausible one earns a longer formula.
            Rounding::TowardZero if room.evaluate(&|_| Some(SMALL_IMAGE)).is_some_and(|room| room < 0) => {
                (room.floor_div(&stride) + 1).greater(&Dim::ONE)
            }
            Rounding::TowardZero => room.floor_div(&stride) + 1,
            Rounding::Ceil => room.ceil_div(&stride) + 1,
            Rounding::CeilInside => (room.ceil_div(&stride) + 1).lesser(&(&axis.size + before).ceil_div(&stride)),
        };
        if size.int().is_none_or(|size| size > 0) || axis.size.is(0) {
            return Ok(axis.resized(size.int().map_or(size, |size| size.max(0).into())));
        }
        // Runtimes that divide towards zero fit one window where the overhang is below the stride; others refuse.
        if window.rounding != Rounding::Whole && (&room + &stride).is_at_least(1) {
            return Ok(axis.resized(Dim::UNKNOWN));
        }
        let (shape, padded) = (step.shape(input)?, &room + &reach);
        let detail =
            format!("the window spans {reach}, but the input {shape} has only {padded} there with its padding");
        Err(step.fail_peculiarly(clash, detail, vec![step.side(input, axis)]))
    };
    spatial.iter().zip(kernel).enumerate().map(along).collect()
}

fn spread(step: &mut Step, spatial: &[Axis], kernel: &[Dim], conv: &Conv, transposed: &Transposed) -> Rule<Vec<Axis>> {
    if step.has_elements(&transposed.output_size) {
        let sizes = step.sizes(&transposed.output_size)?;
        if sizes.len() == spatial.len() {
            return Ok(sizes);
        }
        let whole = Image::split(step, &sizes.into(), conv.channels)?;
        return if whole.spatial.len() == spatial.len() {
            Ok(whole.spatial)
        } else {
            Err(Stop::Because(Reason::NoRule))
        };
    }
    let along = |(position, (axis, kernel)): (usize, (&Axis, &Dim))| {
        let Stride { stride, reach, padding } = stride_along(step, &conv.window, kernel, position)?;
        let extra = transposed.output_padding.get(position).copied().unwrap_or(0);
        Ok(axis.resized(match padding {
            Some((before, after)) => (&axis.size - 1) * stride + reach + extra - before - after,
            None => &axis.size * stride,
        }))
    };
    spatial.iter().zip(kernel).enumerate().map(along).collect()
}
