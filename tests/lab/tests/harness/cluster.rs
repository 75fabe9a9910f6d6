use swc_lab::kube::{self, by_hand};

#[test]
#[ignore = "slow: cargo xtask cluster --all"]
fn a_cluster_made_by_hand_passes_the_probes() {
    let Some(lab) = kube::lab() else { return };
    let (mut cp1, mut w1) = (lab.node("cp1"), lab.node("w1"));
    by_hand::prepare(&mut cp1, 0);
    by_hand::prepare(&mut w1, 1);
    cp1.boot();
    w1.boot();
    by_hand::found_and_join(&cp1, &w1);
    kube::assert_healthy(&cp1, &[&cp1, &w1]);
    cp1.assert_no_faults();
    w1.assert_no_faults();
}
