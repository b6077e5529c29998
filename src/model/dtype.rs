//! Element types, and how their bits become numbers.

use std::fmt;

use super::Number;

macro_rules! dtypes {
    ($($variant:ident $name:literal $bits:literal $class:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum DType { $($variant,)* }

        impl DType {
            /// NumPy's or ml_dtypes' spelling.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub fn from_name(name: &str) -> Option<Self> {
                match name { $($name => Some(Self::$variant),)* _ => None }
            }

            /// The width of one element; 0 for strings.
            pub fn bits(self) -> u32 {
                match self { $(Self::$variant => $bits,)* }
            }

            fn class(self) -> Class {
                match self { $(Self::$variant => Class::$class,)* }
            }
        }
    };
}

#[derive(PartialEq)]
enum Class {
    Float,
    Signed,
    Unsigned,
    Other,
}

dtypes! {
    Bool "bool" 8 Other,
    Int2 "int2" 2 Signed,
    Int4 "int4" 4 Signed,
    Int8 "int8" 8 Signed,
    Int16 "int16" 16 Signed,
    Int32 "int32" 32 Signed,
    Int64 "int64" 64 Signed,
    Uint2 "uint2" 2 Unsigned,
    Uint4 "uint4" 4 Unsigned,
    Uint8 "uint8" 8 Unsigned,
    Uint16 "uint16" 16 Unsigned,
    Uint32 "uint32" 32 Unsigned,
    Uint64 "uint64" 64 Unsigned,
    Float4E2M1 "float4_e2m1fn" 4 Float,
    Float6E2M3 "float6_e2m3fn" 6 Float,
    Float6E3M2 "float6_e3m2fn" 6 Float,
    Float8E4M3 "float8_e4m3fn" 8 Float,
    Float8E4M3Uz "float8_e4m3fnuz" 8 Float,
    Float8E5M2 "float8_e5m2" 8 Float,
    Float8E5M2Uz "float8_e5m2fnuz" 8 Float,
    Float8E8M0 "float8_e8m0fnu" 8 Float,
    Float16 "float16" 16 Float,
    Bfloat16 "bfloat16" 16 Float,
    Float32 "float32" 32 Float,
    Float64 "float64" 64 Float,
    Complex64 "complex64" 64 Other,
    Complex128 "complex128" 128 Other,
    String "string" 0 Other,
}

impl DType {
    pub fn is_float(self) -> bool {
        self.class() == Class::Float
    }

    pub fn is_integer(self) -> bool {
        matches!(self.class(), Class::Signed | Class::Unsigned)
    }

    pub fn is_signed_integer(self) -> bool {
        self.class() == Class::Signed
    }

    /// The bytes that `count` packed elements take.
    pub fn byte_length(self, count: u64) -> Option<u64> {
        Some(count.checked_mul(self.bits().into())?.div_ceil(8))
    }

    /// The elements of little-endian data, narrow ones packed from the low bits up. None for strings and complex types.
    pub fn decode(self, bytes: &[u8]) -> Option<impl ExactSizeIterator<Item = Number> + '_> {
        if matches!(self, Self::String | Self::Complex64 | Self::Complex128) {
            return None;
        }
        let bits = self.bits() as usize;
        Some((0..bytes.len() * 8 / bits).map(move |index| {
            let (start, shift) = (index * bits / 8, index * bits % 8);
            let word = match bytes[start..].first_chunk() {
                Some(chunk) => u64::from_le_bytes(*chunk),
                None => bytes[start..].iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
            };
            self.number(word >> shift & u64::MAX >> (64 - bits))
        }))
    }

    fn number(self, word: u64) -> Number {
        Number::Float(match self {
            Self::Float64 => f64::from_bits(word),
            Self::Float32 => f32::from_bits(word as u32).into(),
            Self::Float16 => half::f16::from_bits(word as u16).into(),
            Self::Bfloat16 => half::bf16::from_bits(word as u16).into(),
            Self::Float8E5M2 => half::f16::from_bits((word as u16) << 8).into(),
            Self::Float8E4M3 if word & 0x7f == 0x7f => f64::NAN,
            Self::Float8E4M3Uz | Self::Float8E5M2Uz if word == 0x80 => f64::NAN,
            Self::Float8E8M0 if word == 0xff => f64::NAN,
            Self::Float8E8M0 => 2f64.powi(word as i32 - 127),
            Self::Float8E4M3 => minifloat(word, 4, 3, 7),
            Self::Float8E4M3Uz => minifloat(word, 4, 3, 8),
            Self::Float8E5M2Uz => minifloat(word, 5, 2, 16),
            Self::Float6E2M3 => minifloat(word, 2, 3, 1),
            Self::Float6E3M2 => minifloat(word, 3, 2, 3),
            Self::Float4E2M1 => minifloat(word, 2, 1, 1),
            Self::Uint64 if word > i64::MAX as u64 => word as f64,
            _ if self.is_signed_integer() => {
                let spare = 64 - self.bits();
                return Number::Int((word as i64) << spare >> spare);
            }
            _ => return Number::Int(word as i64),
        })
    }
}

fn minifloat(word: u64, exponent_bits: u32, mantissa_bits: u32, bias: i32) -> f64 {
    let fraction = (word & ((1 << mantissa_bits) - 1)) as f64 / f64::from(1 << mantissa_bits);
    let exponent = (word >> mantissa_bits & ((1 << exponent_bits) - 1)) as i32;
    let magnitude =
        if exponent == 0 { fraction * 2f64.powi(1 - bias) } else { (1.0 + fraction) * 2f64.powi(exponent - bias) };
    if word >> (exponent_bits + mantissa_bits) == 0 { magnitude } else { -magnitude }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decoded(dtype: DType, bytes: &[u8]) -> Vec<f64> {
        dtype.decode(bytes).unwrap().map(Number::as_f64).collect()
    }

    #[test]
    fn narrow_integers_unpack_from_the_low_bits() {
        assert_eq!(decoded(DType::Int4, &[0x8f, 0x07]), [-1.0, -8.0, 7.0, 0.0]);
        assert_eq!(decoded(DType::Uint2, &[0b1110_0100]), [0.0, 1.0, 2.0, 3.0]);
    }

    #[test]
    fn each_narrow_float_reaches_its_published_maximum() {
        assert_eq!(decoded(DType::Float8E4M3, &[0x7e, 0xfe]), [448.0, -448.0]);
        assert_eq!(decoded(DType::Float8E4M3Uz, &[0x7f]), [240.0]);
        assert_eq!(decoded(DType::Float8E5M2, &[0x7b]), [57344.0]);
        assert_eq!(decoded(DType::Float8E5M2Uz, &[0x7f]), [57344.0]);
        assert_eq!(decoded(DType::Float4E2M1, &[0x17]), [6.0, 0.5]);
        assert_eq!(decoded(DType::Float16, &[0xff, 0x7b]), [65504.0]);
    }
}
