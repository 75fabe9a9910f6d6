//! What people write who know other tools: it is taken, or the help leads to the right form.

use crate::host;

#[test]
fn an_unknown_filter_lists_the_filters() {
    let project = host("files: {/etc/a: {content: '${{ node.name | uper }}'}}");
    project.check(&[]).exits(1).says("did you mean `upper`?").says("subnet, sum, title, tojson");
}

#[test]
fn a_key_of_another_tool_points_to_its_place() {
    host("tz: Europe/Oslo").check(&[]).exits(1).says("`timezone: ZONE`");
    host("chrony: [time.example.org]").check(&[]).exits(1).says("`ntp: [SERVER]`");
    let project = host("{}");
    project.write("cluster.yaml", project.read("cluster.yaml") + "timeZone: UTC\n");
    project.check(&[]).exits(1).says("in a node's settings");
}

fn bundle_of(settings: &str) -> Vec<u8> {
    let project = host(settings);
    project.bundle(&["--emit", "tar"]);
    project.bytes("out/SHA256SUMS")
}

#[test]
fn packages_may_be_a_list() {
    assert_eq!(bundle_of("packages: [curl, jq]"), bundle_of("packages: {curl: true, jq: true}"));
    assert_ne!(bundle_of("packages: [curl, jq]"), bundle_of("packages: [curl]"));
}

#[test]
fn a_hash_may_name_its_algorithm() {
    let hash = swc_lab::sha256("a");
    let pinned =
        |pin: &str| bundle_of(&format!("downloads: {{/opt/a: {{url: 'https://example.org/a', sha256: '{pin}'}}}}"));
    assert_eq!(pinned(&format!("sha256:{hash}")), pinned(&hash));
}
