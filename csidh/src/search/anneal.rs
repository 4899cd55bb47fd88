//! One run of simulated annealing.

use std::collections::HashMap;

use fastrand::Rng;

use super::layout::{Layout, Run};
use super::objective::Objective;

/// Moves for each key bit.
const MOVES: f64 = 250.0;
/// The first and last temperature, as a share of the cost.
const TEMPERATURES: [f64; 2] = [4e-3, 1e-4];
/// The cost grows about as the key bits to the power 1.5. Missing bits are charged at more than that.
const SHORTFALL_EXPONENT: f64 = 2.0;

/// Batches that grow up to a random size, with bounds raised in turn until there are enough keys.
fn first_layout(objective: &mut Objective, rng: &mut Rng) -> Layout {
    let ells = &objective.ground.ells;
    let count = objective.ground.first_guess(objective.key_bits);
    let widest = rng.usize(if objective.method.is_deterministic() {
        8..26
    } else {
        4..14
    });
    let (mut layout, mut start) = (Layout(Vec::new()), 0);
    while start < count {
        let alike = ells[start..count]
            .iter()
            .take_while(|&&ell| ell < 2 * ells[start]);
        let size = if start == 0 {
            1
        } else {
            alike.count().min(widest)
        };
        layout.0.push(Run { size, bound: 0 });
        start += size;
    }
    let (mut bits, mut stuck) = (0.0, 0);
    for i in (0..layout.0.len()).cycle() {
        if bits >= objective.key_bits || stuck == layout.0.len() {
            break;
        }
        let mut raised = layout.clone();
        raised.0[i].bound += 1;
        stuck += 1;
        if objective.allows(&raised) && objective.log2_keys(&raised) > bits {
            (bits, layout, stuck) = (objective.log2_keys(&raised), raised, 0);
        }
    }
    layout
}

/// The cheapest layout with enough keys that it met.
pub(super) fn run(
    objective: &mut Objective,
    mut rng: Rng,
    is_late: impl Fn() -> bool,
) -> Option<Layout> {
    let moves = (MOVES * objective.key_bits) as usize;
    let mut current = first_layout(objective, &mut rng);
    let (mut current_cost, mut current_shortfall) = (f64::INFINITY, 0.0);
    let mut best = (f64::INFINITY, None);
    let mut costs = HashMap::new();
    for done in 0..moves {
        if done > 0 && is_late() {
            break;
        }
        let next = match done {
            0 => Some(current.clone()),
            _ => current.neighbour(&mut rng, objective.ground.is_open_ended()),
        };
        let Some(next) = next.filter(|next| objective.allows(next)) else {
            continue;
        };
        let cost = *costs
            .entry(next.clone())
            .or_insert_with(|| objective.cost(&next));
        let shortfall = (objective.key_bits / objective.log2_keys(&next))
            .ln()
            .max(0.0);
        if shortfall == 0.0 && cost < best.0 {
            best = (cost, Some(next.clone()));
        }
        let [hot, cold] = TEMPERATURES;
        let progress = done as f64 / moves as f64;
        let temperature = hot * (cold / hot).powf(progress);
        // Where keys are scarce they cost more than the exponent says, so the charge keeps rising.
        let charge = SHORTFALL_EXPONENT
            * if best.1.is_some() {
                1.0 + progress
            } else {
                10.0
            };
        let rise = (cost / current_cost).ln() + charge * (shortfall - current_shortfall);
        if current_cost.is_infinite() || rng.f64() < (-rise / temperature).exp() {
            (current, current_cost, current_shortfall) = (next, cost, shortfall);
        }
    }
    best.1
}
