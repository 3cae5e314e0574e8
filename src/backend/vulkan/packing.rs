//! The order in which the shaders read the values of a fragment.

use super::Flavour;
use crate::backend::fused::{FRAGMENT, Order};

pub fn order(flavour: Flavour) -> Order {
    let [m, n, k] = flavour.matrix.map(|side| side as usize);
    if flavour.uses_matrices {
        // Matrix by matrix: weights by columns, tables by rows.
        Order::new(
            |at| [at / (k * FRAGMENT) * k + at % k, at % (k * FRAGMENT) / k],
            |at| [at / (m * FRAGMENT) * m + at % (m * n) / n, at % (m * FRAGMENT) / (m * n) * n + at % n],
        )
    } else {
        // A cell is two inputs by four outputs.
        Order::new(
            |at| [at / 64 * 2 + at % 8 / 4, at % 64 / 8 * 4 + at % 4],
            |at| [at / FRAGMENT, at % FRAGMENT],
        )
    }
}
