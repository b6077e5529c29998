use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn symbol(number: u32) -> Dim {
    let name = ["height", "seq", "past"][number as usize].to_owned();
    let source = SymbolSource::Input { tensor: TensorId(0), axis: 0 };
    Dim::symbol(Arc::new(Symbol { number, name, least: i64::from(number != 2), source }))
}

#[test]
fn common_sizes_read_as_a_person_would_write_them() {
    let (height, seq, past) = (symbol(0), symbol(1), symbol(2));
    let strided = |size: &Dim| (size + 2 - 3).floor_div(&2.into()) + 1;
    assert_eq!(strided(&height).to_string(), "(height + 1)//2");
    assert_eq!(strided(&strided(&height)).to_string(), "(height + 3)//4");
    assert_eq!((strided(&height) * 2).to_string(), "2*((height + 1)//2)");
    assert_eq!((&height * &seq * 384).floor_div(&(&height * 32)).to_string(), "12*seq");
    assert_eq!(((&seq + &past) * &height).floor_div(&(&seq + &past)).to_string(), "height");
    assert_eq!(seq.lesser(&512.into()).to_string(), "min(seq, 512)");
    assert_eq!(seq.lesser(&512.into()).greater(&seq).to_string(), "seq");
    assert_eq!(height.floor_div(&2.into()).lesser(&height).to_string(), "height//2");
    assert_eq!((-&height.floor_div(&2.into())).to_string(), "-(height//2)");
    assert_eq!((Dim::from(5) - seq).to_string(), "5 - seq");
}

#[test]
fn overflow_and_runaway_growth_are_unknown() {
    assert!((Dim::from(i64::MAX) + 1).is_unknown());
    assert!((symbol(0) * i64::MAX * 2).is_unknown());
    let sum = symbol(0) + symbol(1) + symbol(2);
    assert!(Dim::product([&sum; 12]).is_unknown());
}

#[derive(Clone, Debug)]
enum Tree {
    Number(i64),
    Symbol(u32),
    Apply(u8, Box<(Tree, Tree)>),
}

impl Tree {
    fn simplified(&self) -> Dim {
        let (operator, (a, b)) = match self {
            Self::Number(value) => return (*value).into(),
            Self::Symbol(number) => return symbol(*number),
            Self::Apply(operator, pair) => (operator, (pair.0.simplified(), pair.1.simplified())),
        };
        match operator {
            0 => a + b,
            1 => a - b,
            2 => a * b,
            3 => a.floor_div(&b),
            4 => a.ceil_div(&b),
            5 => a.trunc_div(&b),
            6 => a.lesser(&b),
            7 => a.greater(&b),
            _ => a.below(&b),
        }
    }

    fn value(&self, symbols: [i64; 3]) -> Option<i64> {
        let (operator, (a, b)) = match self {
            Self::Number(value) => return Some(*value),
            Self::Symbol(number) => return Some(symbols[*number as usize]),
            Self::Apply(operator, pair) => (operator, (pair.0.value(symbols)?, pair.1.value(symbols)?)),
        };
        let quotient = (b != 0).then(|| a as f64 / b as f64);
        match operator {
            0 => a.checked_add(b),
            1 => a.checked_sub(b),
            2 => a.checked_mul(b).filter(|product| product.abs() < 1 << 40),
            3 => Some(quotient?.floor() as i64),
            4 => Some(quotient?.ceil() as i64),
            5 => Some(quotient?.trunc() as i64),
            6 => Some(a.min(b)),
            7 => Some(a.max(b)),
            _ => Some(i64::from(a < b)),
        }
    }
}

fn trees() -> impl Strategy<Value = Tree> {
    let leaf = prop_oneof![(-6i64..10).prop_map(Tree::Number), (0u32..3).prop_map(Tree::Symbol)];
    leaf.prop_recursive(5, 24, 2, |inner| {
        (0u8..9, inner.clone(), inner).prop_map(|(op, a, b)| Tree::Apply(op, Box::new((a, b))))
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn simplifying_keeps_the_value(tree in trees(), symbols in [1i64..40, 1..6, 0..4]) {
        let simplified = tree.simplified();
        if let Some(expected) = tree.value(symbols).filter(|_| !simplified.is_unknown()) {
            prop_assert_eq!(simplified.evaluate(&|symbol| Some(symbols[symbol.number as usize])), Some(expected), "{}", simplified);
        }
    }

    #[test]
    fn proven_comparisons_hold(a in trees(), b in trees(), symbols in [1i64..40, 1..6, 0..4]) {
        if let Some((x, y)) = a.value(symbols).zip(b.value(symbols)) {
            let (a, b) = (a.simplified(), b.simplified());
            prop_assert!(!a.is_at_most(&b) || x <= y);
            prop_assert!(a.equals(&b).is_none_or(|equal| equal == (x == y)));
        }
    }
}
