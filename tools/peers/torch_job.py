"""Times one PyTorch variant of a ResNet-18 job, on a batch that is already in memory."""

import argparse
import json
import resource

import torch
from timing import measure_rate
from torch_models import create_resnet


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "variant", help="f32 or bf16, then any of -nhwc, -compiled and -frozen (inference only)"
    )
    parser.add_argument("stem")
    for name in ("size", "batch"):
        parser.add_argument(name, type=int)
    parser.add_argument("seconds", type=float)
    args = parser.parse_args()

    layout = torch.channels_last if "nhwc" in args.variant else torch.contiguous_format
    model = create_resnet(args.stem, 10)
    model.fc = torch.nn.Sequential(torch.nn.Dropout(0.5), torch.nn.Linear(512, 10))
    model.to(memory_format=layout)
    images = torch.randn(args.batch, 3, args.size, args.size).contiguous(memory_format=layout)
    labels = torch.randint(10, (args.batch,))
    optimizer = torch.optim.SGD(
        model.parameters(), 0.025, 0.9, weight_decay=3e-4, nesterov=True, fused=True
    )
    forward = torch.compile(model) if "compiled" in args.variant else model
    precision = torch.autocast("cpu", torch.bfloat16, enabled="bf16" in args.variant)

    def train() -> None:
        with precision:
            loss = torch.nn.functional.cross_entropy(forward(images), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    def infer() -> None:
        with torch.no_grad(), precision:
            forward(images)

    result = {}
    if "frozen" not in args.variant:
        result["train"] = measure_rate(train, args.batch, args.seconds)
        result["bytes"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    model.eval()
    result["infer"] = measure_rate(infer, args.batch, args.seconds / 3)
    print(json.dumps(result))


if __name__ == "__main__":
    main()
