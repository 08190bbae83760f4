//! Every elementwise operation, defined once.
//!
//! A formula is both Rust and WGSL, over the functions of `shaders/math.wgsl`. The CPU compiles it into a
//! SIMD loop and the GPU pastes it into a shader, so a new operation is one row here.

/// Calls `$consumer!` with the rows `Variant "name in JavaScript" (operands) => formula;`.
macro_rules! with_table {
    ($consumer:ident) => {
        $consumer! {
            Copy "copy" (x) => x;
            Neg "neg" (x) => negate(x);
            Abs "abs" (x) => absolute(x);
            Sqrt "sqrt" (x) => sqrt(x);
            Reciprocal "reciprocal" (x) => 1.0 / x;
            Exp "exp" (x) => exp_of(x);
            Log "log" (x) => log_of(x);
            Log1p "log1p" (x) => log1p(x);
            Expm1 "expm1" (x) => expm1(x);
            Sin "sin" (x) => sine(reduce_angle(x, 0));
            Cos "cos" (x) => sine(reduce_angle(x, 1));
            Tanh "tanh" (x) => tanh_of(x);
            Erf "erf" (x) => erf(x);
            ErfDerivative "erfDerivative" (x) => erf_derivative(x);
            Sigmoid "sigmoid" (x) => sigmoid(x);
            Relu "relu" (x) => relu(x);
            Gelu "gelu" (x) => gelu(x);
            Silu "silu" (x) => silu(x);
            IsNan "isNan" (x) => truth(is_nan(x));
            IsInf "isInf" (x) => truth(is_infinite(x));
            IsFinite "isFinite" (x) => truth(is_finite(x));
            Signbit "signbit" (x) => truth(is_signed(x));
            Equal "equal" (a, b) => truth(equal(a, b));
            Less "less" (a, b) => truth(below(a, b));
            Step "step" (x, threshold) => truth(at_most(threshold, x));
            Add "add" (a, b) => a + b;
            Sub "sub" (a, b) => a - b;
            Mul "mul" (a, b) => a * b;
            Div "div" (a, b) => divide(a, b);
            Pow "pow" (a, b) => power(a, b);
            Minimum "minimum" (a, b) => minimum(a, b);
            Maximum "maximum" (a, b) => maximum(a, b);
            Fmin "fmin" (a, b) => minimum(unless_nan(a, b), unless_nan(b, a));
            Fmax "fmax" (a, b) => maximum(unless_nan(a, b), unless_nan(b, a));
            Fma "fma" (a, b, c) => fma(a, b, c);
            Where "where" (condition, a, b) => pick(equal(condition, splat(0.0)), b, a);
            Clamp "clamp" (x, low, high) => minimum(maximum(x, low), high);
            SumOfProducts "sumOfProducts" (a, b, c, d) => a * b + c * d;
        }
    };
}
pub(crate) use with_table;

/// The most operands that any operation has.
pub(crate) const MAX_OPERANDS: usize = 4;

macro_rules! define {
    ($($variant:ident $name:literal ($($operand:ident),*) => $formula:expr;)*) => {
        /// An operation that computes each element from the operands' elements at the same place.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Elementwise {
            $(#[doc = concat!("`", stringify!($formula), "`")] $variant),*
        }

        impl Elementwise {
            /// Every operation, in the order of their numbers.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name in JavaScript.
            pub fn name(self) -> &'static str {
                const NAMES: &[&str] = &[$($name),*];
                NAMES[self as usize]
            }

            pub(crate) fn operands(self) -> &'static [&'static str] {
                const OPERANDS: &[&[&str]] = &[$(&[$(stringify!($operand)),*]),*];
                OPERANDS[self as usize]
            }

            pub(crate) fn formula(self) -> &'static str {
                const FORMULAS: &[&str] = &[$(stringify!($formula)),*];
                FORMULAS[self as usize]
            }
        }
    };
}
with_table!(define);
