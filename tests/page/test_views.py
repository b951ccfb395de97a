"""Each view, doing what someone with a slow or a misbehaving model would do."""

import csv
import itertools
import json
import re
import subprocess

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.page.models import FAULTY_LAYER, HOSTILE, SLOW_LAYER, WIDTH, pipelined
from tests.page.parts import (
    choose,
    details,
    downloaded,
    figure,
    go_to,
    names,
    press,
    rows,
    selected,
)
from tests.server import image_models
from tests.server.wire import wait_until
from tests.support.cli import EMULATOR, PATIENCE_SECONDS
from tests.support.image_files import saved

ENCODER = "/v2/models/encoder"
ONES = {"inputs": [{"name": "x", "datatype": "FP32", "shape": [1, WIDTH], "data": [1] * WIDTH}]}


def test_models_show_their_state_and_why_they_failed(visit, daemon):
    page = visit(failures=True)
    items = page.get_by_role("listitem")
    expect(items).to_have_count(9)
    expect(items.filter(has_text="encoder")).to_contain_text("Ready")
    reason = daemon.get("/v2/models/corrupt/ready").json()["error"].partition("not ready: ")[2]
    expect(items.filter(has_text="Not ready").first).to_contain_text(reason)

    page.get_by_role("link", name="unsupported").click()
    expect(page.get_by_text("This model cannot run").locator("..")).to_contain_text("teleport (2)")
    expect(rows(page).last).to_contain_text("unknown")

    page.go_back()
    page.get_by_role("link", name="corrupt").click()
    expect(page.get_by_role("status")).to_contain_text(reason)


def test_summary_is_a_tree_with_shares(visit):
    page = visit("encoder")
    expect(figure(page, "Layers")).to_have_text("15onnx")
    press(page, "Collapse all")
    expect(names(page)).to_have_text(["encoder", "/head/Softmax"])
    rows(page).first.click()
    expect(names(page)).to_have_text(
        ["encoder", "layer.0/dense", "layer.1", "layer.2/dense", "layer.3/dense", "/head/Softmax"]
    )

    page.get_by_role("searchbox").fill("WIDE/mat")
    expect(names(page)).to_have_text([SLOW_LAYER])
    # 1024 * 2048 of the 2,147,328 in all.
    expect(rows(page).locator(".macs")).to_have_text("2.1 M98%")
    expect(rows(page).locator(".activation_bytes")).to_be_visible()
    rows(page).click()
    expect(details(page)).to_contain_text("2,097,152")

    details(page).get_by_role("link", name="/encoder/layer.1/up/Relu").click()
    expect(selected(page).locator("bdi")).to_have_text("Relu")
    expect(selected(page)).to_have_attribute("aria-level", "4")

    press(page, "MACs")
    expect(names(page).nth(2)).to_have_text("wide")
    assert len(list(csv.DictReader(downloaded(page, "Save CSV").splitlines()))) == 15


def test_a_branchs_sides_nest(visit):
    page = visit("branching")
    expect(names(page)).to_have_count(5)
    expect(page.locator("[aria-level='2']")).to_contain_text(["Relu", "Relu"])


def test_shapes_reach_every_view_and_a_bad_one_gets_the_servers_error(visit, daemon):
    page = visit("encoder", failures=True)
    shape = page.get_by_label("xFP32")
    shape.fill("8x9")
    shape.press("Enter")
    error = daemon.get(f"{ENCODER}/summary?shape=x:8x9").expect(400).json()["error"]
    expect(page.get_by_role("status")).to_have_text(f"Error 400. {error}")

    shape.fill("[8, 16]")
    shape.press("Enter")
    expect(figure(page, "MACs")).to_have_text("17.2 M")
    expect(page.get_by_role("status")).to_be_empty()

    go_to(page, "Profile")
    press(page, "Run profile")
    expect(details(page)).to_contain_text("8\u00d72048")
    go_to(page, "Trial")
    expect(page.get_by_label("Body")).to_have_value(re.compile(r'"shape":\[8,16\]'))


def test_inputs_of_one_shape_change_together_until_they_are_edited(visit):
    page = visit("pair")
    first, second = page.get_by_label("realFP32"), page.get_by_label("wholeINT64")
    first.fill("5")
    expect(second).to_have_value("5")
    second.fill("7")
    first.fill("6")
    press(page, "Apply")
    expect(rows(page).locator(".output")).to_have_text(["6", "7"])


def test_what_cannot_be_asked_says_why(visit):
    page = visit("encoder", "profile", failures=True)
    page.get_by_label("Runs").fill("0&format=text")
    press(page, "Run profile")
    expect(page.get_by_role("status")).to_contain_text(re.compile("Error 400.*runs.*0&format"))
    choose(page, "Trial request")
    press(page, "Run profile")
    expect(page.get_by_role("status")).to_contain_text("no trial request yet")
    go_to(page, "Trial")
    page.get_by_label("xFP32").fill("1000000x16")
    press(page, "Send")
    expect(page.get_by_role("status")).to_contain_text("at most 8,000,000 values, not 16,000,000")


def test_profile_leads_to_the_slow_layer(visit):
    page = visit("encoder", "profile")
    page.get_by_label("xFP32").fill("128x16")
    runs = 2 if EMULATOR else 30  # a profile stops after ten seconds
    page.get_by_label("Runs").fill(str(runs))
    press(page, "Run profile")
    expect(figure(page, "Median run")).to_contain_text(f"of {runs} runs")
    expect(names(page).first).to_have_text(SLOW_LAYER)
    expect(page.get_by_label("Findings").get_by_role("link").first).to_have_text(SLOW_LAYER)

    choose(page, "By module")
    expect(names(page).nth(1)).to_have_text("layer.1")
    rows(page).nth(1).click()
    expect(details(page).get_by_role("link")).to_have_count(4)
    choose(page, "By kernel")
    rows(page).first.click()
    expect(details(page).get_by_role("link").first).to_have_text(SLOW_LAYER)

    dots = page.get_by_role("img", name="Roofline").locator("circle")
    dots.filter(has_text="/head/Softmax").dispatch_event("click")
    expect(selected(page)).to_contain_text("/head/Softmax")
    dots.filter(has_text=SLOW_LAYER).dispatch_event("click")
    expect(page.locator("[data-marked]")).to_contain_text([SLOW_LAYER])

    events = json.loads(downloaded(page, "Save trace"))["traceEvents"]
    assert any(SLOW_LAYER in event.get("args", {}).get("layers", []) for event in events)

    details(page).get_by_role("link", name=SLOW_LAYER).click()
    expect(selected(page).locator(".time")).to_contain_text("%")
    details(page).get_by_text("Runs in").locator("+ dd a").click()
    expect(selected(page).locator("bdi")).to_have_text(SLOW_LAYER)


def test_the_time_of_a_pipeline_goes_to_each_of_its_stages(serve, visit, tmp_path):
    pipelined(tmp_path / "pipelined")
    page = visit("pipelined", "profile", base=serve(tmp_path / "pipelined").url)
    press(page, "Run profile")
    rows(page).filter(has_text="conv_pipeline").click()
    expect(details(page).get_by_text("Stages").locator("+ dl a")).to_have_count(4)
    choose(page, "By module")
    rows(page).filter(has_text="second").click()
    expect(details(page).get_by_role("link", name="/first/Conv")).to_be_visible()
    go_to(page, "Summary")
    expect(rows(page).filter(has_text="second").first.locator(".time")).to_contain_text("%")


def test_live_traffic(serve, visit, page_models):
    daemon = serve(page_models / "encoder")
    page = visit("encoder", "profile", base=daemon.url)
    choose(page, "Live traffic")
    press(page, "Run profile")
    expect(page.get_by_text("has answered no request yet")).to_be_visible()
    go_to(page, "Live")
    expect(figure(page, "Requests")).to_have_text("0/s0 in all")

    for body in [ONES] * 9 + ["{"] * 3:
        daemon.post(f"{ENCODER}/infer", body)
    expect(figure(page, "Requests")).to_contain_text("12 in all")
    expect(figure(page, "Errors")).to_contain_text("3 in all")
    expect(page.get_by_text(re.compile(r"Means of the last \d requests?"))).to_be_visible()

    def shows_latency():
        daemon.post(f"{ENCODER}/infer", ONES).expect(200)
        return re.search(r"\d\s[µm]?s", figure(page, "Mean latency").inner_text())

    wait_until(shows_latency)
    expect(page.get_by_role("img", name="Latency").locator("path.line[d^=M]")).to_have_count(3)

    page.get_by_role("link", name="See the kernels").click()
    expect(names(page).filter(has_text=SLOW_LAYER)).to_be_visible()


def test_rates_and_quantiles_are_those_of_the_counters(visit, daemon):
    """The counters and the clock are the test's. In each 2 s, 200 requests come, and 10 fail."""

    def metrics(times):
        labels = 'model="encoder",version="1"'
        buckets = {"0.001": 0, "0.0025": 150, "0.005": 200, "1": 200, "+Inf": 200}
        samples = [
            ("requests_total", ',code="200"', 190),
            ("requests_total", ',code="503"', 10),
            ("request_duration_seconds_sum", "", 0.44),
            ("request_duration_seconds_count", "", 200),
            *(("request_duration_seconds_bucket", f',le="{le}"', n) for le, n in buckets.items()),
        ]
        return "\n".join(
            f"nnservd_{name}{{{labels}{more}}} {times * n}" for name, more, n in samples
        )

    daemon.post(f"{ENCODER}/infer", ONES).expect(200)
    page = visit("encoder", "live")
    expect(figure(page, "Requests")).to_be_visible()
    turns = itertools.count(1)

    def answer(route):
        turn = next(turns)
        page.evaluate(f"performance.now = () => 1e9 + {2000 * turn}")
        route.fulfill(body=metrics(turn))

    page.route("**/metrics", answer)
    expect(page.locator(".pair .legend b")).to_have_text(
        ["100/s", "5/s", "2.2 ms", "2 ms", "4.9 ms"]
    )


def test_trial_shows_the_answer(visit, daemon):
    page = visit("encoder", "trial", failures=True)
    choose(page, "Ones")
    press(page, "Send")
    (scores,) = daemon.post(f"{ENCODER}/infer", ONES).outputs().values()
    expect(page.locator(".outputs")).to_contain_text(f"at index {scores.argmax()}")
    shown = page.locator(".outputs code").inner_text().split(",")[:-1]
    assert list(map(float, shown)) == pytest.approx(scores[0, :10].tolist(), rel=0.006)
    expect(page.get_by_text("No layer gives a NaN")).to_be_visible()
    expect(rows(page)).to_have_count(15)

    go_to(page, "Profile")
    choose(page, "Trial request")
    with page.expect_request("**/profile?*") as sent:
        press(page, "Run profile")
    assert sent.value.post_data_json == ONES

    go_to(page, "Trial")
    page.get_by_label("Body").fill("{")
    press(page, "Send")
    error = daemon.post(f"{ENCODER}/infer", "{").json()["error"]
    expect(page.get_by_role("status")).to_have_text(f"Error 400. {error}")
    expect(rows(page)).to_have_count(0)


@pytest.mark.parametrize(
    ("model", "layer", "trouble"),
    [("faulty", FAULTY_LAYER, "1 NaN"), ("clipping", "tight", "% clipped")],
)
def test_trial_leads_to_the_layer_at_fault(visit, model, layer, trouble):
    page = visit(model, "trial")
    press(page, "Send")
    page.locator(".answer").get_by_role("link", name=layer, exact=True).click()
    expect(selected(page)).to_contain_text(trouble)
    choose(page, "In trouble")
    expect(names(page).first).to_have_text(layer)


@pytest.mark.parametrize("count", [1, 100], ids=["inline", "saved"])
def test_the_curl_line_gets_the_same_answer(visit, tmp_path, count):
    page = visit(HOSTILE, "trial")
    page.locator("input.shape").fill(f"{count}x{WIDTH}")
    with page.expect_response("**/infer") as answer:
        page.locator("input.shape").press("Enter")
    if count > 1:
        (tmp_path / "request.json").write_text(downloaded(page, "Save request.json"))
    press(page, "Copy")
    line = page.evaluate("navigator.clipboard.readText()")

    assert line.isascii() and line.isprintable()
    options = {"cwd": tmp_path, "capture_output": True, "timeout": PATIENCE_SECONDS}
    assert subprocess.run(line, shell=True, check=True, **options).stdout == answer.value.body()
    assert answer.value.ok and not (tmp_path / "ran").exists()


DROP = """([name, bytes]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


def test_a_chosen_or_dropped_image_gets_its_labels(serve, visit, tmp_path):
    image_models.colors(tmp_path)
    image_models.pixels(tmp_path)
    base = serve("--models", tmp_path, "--threads=1").url
    (tmp_path / "it's.png").write_bytes(saved(Image.new("RGB", (4, 4), (0, 51, 255)), "PNG"))
    page = visit("colors", "trial", base=base, failures=True)
    with page.expect_file_chooser() as chooser:
        press(page, "Choose an image")
    chooser.value.set_files(tmp_path / "it's.png")
    expect(page.locator(".labels b")).to_have_text(image_models.COLORS[::-1])
    expect(page.locator(".labels code")).to_have_text(["1", "0.2", "0"])
    expect(page.locator(".drop img")).to_be_visible()
    line = page.get_by_label("Command for an image").inner_text()
    options = {"cwd": tmp_path, "capture_output": True, "timeout": PATIENCE_SECONDS}
    assert b'"label":"<b>blue"' in subprocess.run(line, shell=True, check=True, **options).stdout

    page.evaluate(DROP, ["a.gif", list(b"GIF89a")])
    expect(page.get_by_role("status")).to_contain_text("got a GIF image")
    page.goto(f"{base}#model=pixels&view=trial")
    expect(page.locator(".curl:visible")).to_contain_text("pixels")
    page.evaluate(DROP, ["a.png", list(image_models.PNG)])
    expect(page.locator(".outputs")).to_contain_text("UINT8")


def test_a_body_can_come_from_a_file(visit, tmp_path):
    (tmp_path / "ones.json").write_text(json.dumps(ONES, indent="\t"), "utf-8-sig", newline="\r\n")
    page = visit("encoder", "trial")
    expect(page.get_by_label("Body")).not_to_be_empty()
    with page.expect_file_chooser() as chooser:
        press(page, "Open a file")
    chooser.value.set_files(tmp_path / "ones.json")
    expect(page.get_by_role("radio", name="Your own")).to_be_checked()
    with page.expect_response("**/infer") as answer:
        press(page, "Send")
    assert answer.value.ok and answer.value.request.post_data_json == ONES
