//! The size expressions of Reshape, Crop and Interp, such as `-1,*(0h,2),+(1c,2)`.

use crate::model::Size;

/// ncnn reads no longer a string.
const MAX_LENGTH: usize = 255;
/// Squares and remainders repeat an operand, so each can double an expression.
const MAX_REPEATS: usize = 4;

/// ncnn divides in floating point, and truncates only at the end or when told to.
struct Ratio {
    top: Size,
    bottom: i64,
}

impl From<Size> for Ratio {
    fn from(top: Size) -> Self {
        Self { top, bottom: 1 }
    }
}

impl Ratio {
    fn floor(self) -> Size {
        if self.bottom == 1 { self.top } else { self.top / self.bottom }
    }

    fn top_times(self, factor: i64) -> Size {
        if factor == 1 { self.top } else { self.top * factor }
    }
}

/// The list's values as written. `size` gives an input's size by its letter. None for an expression that is not
/// plain arithmetic.
pub fn evaluate(expression: &str, size: impl Fn(usize, char) -> Size) -> Option<Vec<Size>> {
    let repeats = ["square", "fmod", "remainder"].iter().map(|name| expression.matches(name).count()).sum::<usize>();
    if expression.len() > MAX_LENGTH || repeats > MAX_REPEATS {
        return None;
    }
    let mut stack: Vec<Ratio> = Vec::new();
    for token in expression.rsplit(['(', ')', ',']).filter(|token| !token.is_empty()) {
        let value = match (token, token.as_bytes()) {
            (_, &[input @ b'0'..=b'9', letter @ (b'w' | b'h' | b'd' | b'c' | b'n')]) => {
                size(usize::from(input - b'0'), letter.into()).into()
            }
            ("trunc" | "floor" | "ceil" | "round" | "neg" | "square", _) => unary(token, stack.pop()?)?,
            _ => match token.parse() {
                Ok(number) => literal(number)?,
                Err(_) => binary(token, stack.pop()?, stack.pop()?)?,
            },
        };
        stack.push(value);
    }
    Some(stack.into_iter().rev().map(Ratio::floor).collect())
}

/// Only where float32 holds the number exactly, so that exact arithmetic gives what the runtime does.
fn literal(number: f64) -> Option<Ratio> {
    let bottom: i32 = (0..=10).map(|power| 1 << power).find(|&bottom| (number * f64::from(bottom)).fract() == 0.0)?;
    Some(Ratio { top: Size::Fixed(((number * f64::from(bottom)) as i32).into()), bottom: bottom.into() })
}

fn unary(function: &str, Ratio { top, bottom }: Ratio) -> Option<Ratio> {
    Some(match function {
        "neg" => Ratio { top: Size::from(0) - top, bottom },
        "square" => Ratio { top: top.clone() * top, bottom: bottom.checked_mul(bottom)? },
        "ceil" => top.ceil_div(bottom).into(),
        "round" => ((top * 2 + bottom) / bottom.checked_mul(2)?).into(),
        _ => Ratio { top, bottom }.floor().into(),
    })
}

fn binary(function: &str, a: Ratio, b: Ratio) -> Option<Ratio> {
    let (a_bottom, b_bottom) = (a.bottom, b.bottom);
    let bottom = a_bottom.checked_mul(b_bottom)?;
    match (function, &b.top) {
        ("*", _) => return Some(Ratio { top: a.top * b.top, bottom }),
        ("/", &Size::Fixed(divisor @ 1..)) => {
            return Some(Ratio { top: a.top_times(b_bottom), bottom: a_bottom.checked_mul(divisor)? });
        }
        _ => {}
    }
    let (a, b) = (a.top_times(b_bottom), b.top_times(a_bottom));
    let top = match function {
        "+" => a + b,
        "-" => a - b,
        "max" => a.max(b),
        "min" => a.min(b),
        "fmod" | "remainder" => a.clone() - a / b.clone() * b,
        "//" => return Some((a / b).into()),
        _ => return None,
    };
    Some(Ratio { top, bottom })
}
