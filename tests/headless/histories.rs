//! Random histories of edits, played on a scene and on a naive model of it.
//!
//! `RT_HISTORIES=N` plays N of them on each pair, in place of a few.

use crate::support::*;

const STEPS: usize = 120;
const EMPTY_HEAP: u64 = 1 << 16;

/// Returns the rig, and how many hits were checked.
fn play(mut rig: Rig, seed: u64) -> Result<(Rig, usize)> {
    use RtDynamicMode::*;
    let random = &mut Random(seed);
    let mode = [Auto, Off, Auto, Tlas, Auto, Rebuild, Auto][seed as usize % 7];
    let compaction = [Compaction::Always, Compaction::Auto][random.below(2)];
    // Room for the TLAS to grow, and for some of the meshes.
    let memory_cap = (seed % 3 == 2).then(|| 40 * rig.scene.stats().memory.tlas);
    println!("history {seed}: {mode}, {compaction:?}, {memory_cap:?}");
    let mut model = Model::new(&mut rig)?;
    let mut rig =
        rig.restart(SceneDescriptor { mode, compaction, memory_cap, ..Default::default() })?;
    let empty = rig.settle()?;

    let (mut frozen, mut hits) = (None, 0);
    for step in 0..STEPS {
        for _ in 0..if step == 0 { 60 } else { random.below(7) } {
            model.edit(&mut rig.scene, random)?;
        }
        let builds =
            if random.below(8) == 0 { rig.scene.prepare_complete() } else { rig.scene.prepare() }?;
        let is_dropped = random.below(6) == 0;
        let (trace, _) = rig.record(Cast::Surface, &[up(0.0), up(1.0)])?;
        let memory = rig.scene.stats().memory;
        assert!(memory.total() <= memory_cap.unwrap_or(u64::MAX), "step {step}: {memory:?}");
        if is_dropped {
            drop((builds, trace))
        } else {
            _ = builds.submit([trace])
        }
        if step % 8 == 7 {
            rig.settle()?;
        }

        let (stats, is_complete) = (rig.scene.stats(), rig.scene.is_complete());
        if mode == Off && frozen.is_none() && is_complete && stats.traced_instances > 0 {
            frozen = Some((model.solids(), stats.shut_out));
        }
        let (mut solids, shut_out) =
            frozen.clone().unwrap_or_else(|| (model.solids(), stats.shut_out));
        if is_complete && shut_out == 0 && !is_dropped && random.below(3) == 0 {
            for (solid, material) in &mut solids {
                solid.material.base_color = model.base_color(*material);
            }
            println!("step {step}");
            hits += Oracle::new(solids.into_iter().map(|(solid, _)| solid).collect())
                .check(&mut rig, random)?;
        }
    }

    rig.assert_allocated(rig.blas_label(), rig.scene.stats().memory.blas.max(1)..);
    model.clear(&mut rig.scene);
    let end = rig.settle()?;
    if mode != Off {
        let held = |stats: Stats| {
            (
                stats.table_rows,
                stats.memory.blas,
                stats.memory.tlas,
                stats.pool_bytes,
                stats.table_bytes,
            )
        };
        assert_eq!(held(end), held(empty));
    }
    let mut rig = rig.restart(Default::default())?;
    rig.settle()?;
    rig.assert_allocated(
        rig.blas_label(),
        ..=u64::from(rig.is_software()) * (EMPTY_HEAP + PADDING),
    );
    Ok((rig, hits))
}

#[test]
fn random_histories_match_the_oracle_and_leak_nothing() -> Result<()> {
    let count = std::env::var("RT_HISTORIES").map_or(Ok(4), |count| count.parse())?;
    each_pair(Default::default(), |rig| {
        let (_, hits) = (0..count).try_fold((rig, 0), |(rig, total), seed| {
            play(rig, seed).map(|(rig, hits)| (rig, total + hits))
        })?;
        assert!(hits > 500 * count as usize, "only {hits} hits were checked");
        Ok(())
    })
}
