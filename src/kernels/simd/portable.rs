//! Eight lanes in plain Rust, for any CPU.

use super::{NARROW, Simd, Vectorized};

#[derive(Clone, Copy)]
pub struct Portable;

type Lanes = [f32; NARROW];

macro_rules! lane_by_lane {
    ($(fn $name:ident($($argument:ident),+) $lane:expr;)+) => {$(
        #[inline(always)]
        fn $name(self, $($argument: Lanes),+) -> Lanes {
            std::array::from_fn(|index| {
                $(let $argument = $argument[index];)+
                $lane
            })
        }
    )+};
}

impl Simd for Portable {
    type Vector = Lanes;
    const LANES: usize = NARROW;

    #[inline(always)]
    unsafe fn read(self, pointer: *const f32) -> Lanes {
        // SAFETY: the caller's promise.
        unsafe { *pointer.cast() }
    }

    #[inline(always)]
    unsafe fn write(self, vector: Lanes, pointer: *mut f32) {
        // SAFETY: the caller's promise.
        unsafe { *pointer.cast() = vector }
    }

    lane_by_lane! {
        fn add(a, b) a + b;
        fn sub(a, b) a - b;
        fn mul(a, b) a * b;
        fn div(a, b) a / b;
        fn min(a, b) if a < b { a } else { b };
        fn max(a, b) if a > b { a } else { b };
        fn mul_add(a, b, c) a * b + c;
        fn sqrt(a) a.sqrt();
        fn round(a) a.round_ties_even();
        fn exp2_whole(n) f32::from_bits(((n as i32 + 127) as u32) << 23);
    }

    #[inline(always)]
    fn splat(self, value: f32) -> Lanes {
        [value; NARROW]
    }

    #[inline(never)]
    fn run<W: Vectorized>(self, work: W) -> W::Output {
        work.run(self)
    }
}
