//! The streaming example's world.

use crate::{
    host::{app::World, demo::STEP, stage::Stage},
    support::*,
    valley::Valley,
};

#[test]
#[cfg_attr(feature = "wgpu-31", ignore = "long on a software driver")]
fn the_valley_streams_and_recycles_its_pool_within_120_frames() -> Result<()> {
    with_gpu(wgpu::Features::empty(), |gpu| {
        let mut stage = Stage::new(gpu, SceneDescriptor::default())?;
        let (mut valley, mut first) = (Valley::new(&mut stage, 7)?, None);
        for frame in 0..120 {
            let camera = valley.update(&mut stage, f64::from(frame) * STEP, Default::default())?;
            stage.scene.set_viewer(camera.position())?;
            stage.scene.prepare_complete()?.submit([]);
            first.get_or_insert(stage.scene.stats());
        }
        let (first, last) = (first.unwrap(), stage.scene.stats());
        assert!(last.totals.blas_retired > 20, "{last:?}");
        // The first frame has nothing to reuse. The props of each new chunk do.
        assert!(
            first.totals.blas_reused == 0 && last.totals.blas_reused > last.totals.blas_retired
        );
        assert!(last.pool_bytes <= first.pool_bytes);
        assert_eq!((last.totals.tlas_builds, last.pending_builds), (120, 0));
        Ok(())
    })
}
