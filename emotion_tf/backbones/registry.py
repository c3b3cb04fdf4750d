"""Every backbone by name. Nothing here imports Keras until a network is built."""

import functools
from typing import TYPE_CHECKING

from emotion_tf.backbones import adapters, plugins, siglip2_variants, weight_files
from emotion_tf.backbones.spec import Backbone, Network, Request
from emotion_tf.cache import downloads
from emotion_tf.errors import EmotionError
from emotion_tf.framing import FACE_SIDE, PORTRAIT_SIDE, Framing
from emotion_tf.manifest import Trunk

if TYPE_CHECKING:
    import keras

DEFAULT, FAST, FOR_FACES = siglip2_variants.BASE, siglip2_variants.FAST, "resnet18_face"
# The short side at 224, and its centre, as EmoSet's authors test.
_CENTRE = Framing(224, crop=True)

SIGLIP2 = siglip2_variants.VARIANTS[DEFAULT].checkpoint

# Blocks in each stage, the first stage's width, and timm's tag for the weights.
CONVNEXTV2_SIZES = {
    "atto": ((2, 2, 6, 2), 40, "fcmae_ft_in1k"),
    "femto": ((2, 2, 6, 2), 48, "fcmae_ft_in1k"),
    "pico": ((2, 2, 6, 2), 64, "fcmae_ft_in1k"),
    "nano": ((2, 2, 8, 2), 80, "fcmae_ft_in22k_in1k"),
    "tiny": ((3, 3, 9, 3), 96, "fcmae_ft_in22k_in1k"),
    "base": ((3, 3, 27, 3), 128, "fcmae_ft_in22k_in1k"),
    "large": ((3, 3, 27, 3), 192, "fcmae_ft_in22k_in1k"),
    "huge": ((3, 3, 27, 3), 352, "fcmae_ft_in1k"),
}

# timm's tag, its revision, and the SHA-256 of the weights.
_KERAS_HUB_PINS = {
    "resnet18": (
        "a1_in1k",
        "491b427b45c94c7fb0e78b5474cc919aff584bbf",
        "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
    ),
    "resnet50": (
        "a1_in1k",
        "767268603ca0cb0bfe326fa87277f19c419566ef",
        "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
    ),
    "vgg16": (
        "tv_in1k",
        "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
        "57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8",
    ),
    "densenet121": (
        "tv_in1k",
        "f0d0f2698a02cb133b09d48396db6e1e46fe9f3b",
        "c894c6d9caa317a8ca1942986dee7a16a86c77734a4d691d2abe05389cfef358",
    ),
}
# These weights are a tenth the size of a1_in1k's, so that a short training moves them further.
_RESNET18_TV = downloads.HubFile(
    "timm/resnet18.tv_in1k",
    "bbd144b3e5565108aad885f145491d11bc6ce807",
    weight_files.FILE_NAME,
    "694f673df6520a3158624e8a89af086f59923ee4cd7436fe5bc3bc71d295ad81",
)
_SWIN_T = downloads.HubFile(
    "microsoft/swin-tiny-patch4-window7-224",
    "d00d478bfaf1f417d34a1186673ad4b4be264c51",
    weight_files.FILE_NAME,
    "a941acf68a76b365d67738d6c6dce4f0db3ea5224b7cff856d3f8f3753502d29",
)


def _convnextv2(name: str, request: Request) -> "keras.Model":
    depths, width, tag = CONVNEXTV2_SIZES[name]
    tensors = weight_files.read(request.weights or f"timm/convnextv2_{name}.{tag}") if request.pretrained else None
    from emotion_tf.backbones import convnextv2

    trunk = convnextv2.trunk(depths, width, request.size, request.stages)
    if tensors is not None:
        convnextv2.load_weights(trunk, tensors, request.stages)
    return trunk


def _alexnet(request: Request) -> "keras.Model":
    if request.pretrained and not request.weights:
        raise EmotionError(
            "AlexNet's weights are not downloaded: give torchvision's with --weights=FILE "
            "(docs/a4net.md shows how), or train with --nopretrained"
        )
    from emotion_tf.backbones import alexnet, taps

    network = alexnet.network(request.size)
    if request.weights:
        alexnet.load_weights(network, weight_files.read(request.weights))
    return taps.trunk_of(network, request.size, normalise=True)


def _resnet18_face(request: Request) -> "keras.Model":
    tensors = weight_files.read(request.weights or str(_RESNET18_TV.fetch())) if request.pretrained else None
    from emotion_tf.backbones import resnet

    trunk = resnet.trunk(request.size, frozen_stem=request.pretrained)
    if tensors is not None:
        resnet.load_weights(trunk, tensors)
    return trunk


def _keras_hub(architecture: str, files: tuple[downloads.HubFile, ...], request: Request) -> "keras.Model":
    checkpoint = None
    if request.pretrained:
        checkpoint = weight_files.locate(request.weights) if request.weights else files[0].fetch()
    from emotion_tf.backbones import keras_hub_nets, taps

    if architecture != "swin_t":
        network = keras_hub_nets.network(architecture, request.size, checkpoint)
    elif request.size == 224:
        network = keras_hub_nets.swin_t(checkpoint)
    else:
        raise EmotionError("swin_t takes only pictures of 224 pixels")
    return taps.trunk_of(network, request.size, normalise=True)


def _fer_net(name: str, request: Request) -> "keras.Model":
    if request.pretrained or request.size != FACE_SIDE:
        raise EmotionError(
            f"{name} takes {FACE_SIDE} pixels, and has no published weights. Train it with "
            f"--flagfile={name}_fer2013, and give that run's folder as --face"
        )
    from emotion_tf.backbones import fer_nets, taps

    return taps.trunk_of(getattr(fer_nets, name)(request.size), request.size, normalise=False)


def _keras_hub_backbone(name: str, tag: str, revision: str, sha256: str) -> Backbone:
    files = (downloads.HubFile(f"timm/{name}.{tag}", revision, weight_files.FILE_NAME, sha256),)
    return Backbone(_CENTRE, functools.partial(_keras_hub, name, files), files)


BACKBONES = {
    **{name: variant.backbone() for name, variant in siglip2_variants.VARIANTS.items()},
    **{f"convnextv2_{name}": Backbone(_CENTRE, functools.partial(_convnextv2, name)) for name in CONVNEXTV2_SIZES},
    "alexnet": Backbone(_CENTRE, _alexnet),
    **{name: _keras_hub_backbone(name, *pins) for name, pins in _KERAS_HUB_PINS.items()},
    FOR_FACES: Backbone(Framing(PORTRAIT_SIDE, portrait=True), _resnet18_face, (_RESNET18_TV,)),
    "swin_t": Backbone(_CENTRE, functools.partial(_keras_hub, "swin_t", (_SWIN_T,)), (_SWIN_T,), any_size=False),
    **{
        name: Backbone(Framing(FACE_SIDE, face=True), functools.partial(_fer_net, name), any_size=False)
        for name in ("sfer", "bfer")
    },
}


def find(name: str) -> Backbone:
    if plugins.is_plugin(name):
        return Backbone(_CENTRE, functools.partial(plugins.build, name))
    if name not in BACKBONES:
        raise EmotionError(f"expected module:function or one of the backbones {', '.join(BACKBONES)}; got {name!r}")
    return BACKBONES[name]


def frozen_trunk(name: str = DEFAULT, framing: Framing | None = None) -> Trunk:
    """A backbone as a new run takes it when it is not trained."""
    backbone = find(name)
    checksum = adapters.checksum(backbone.adapter_file) if backbone.adapter_file else ""
    return Trunk(name, framing or backbone.framing, merged_blocks=backbone.merged_blocks, adapters=checksum)


def pinned_trunk(trunk: Trunk | None = None) -> Network:
    """A trunk, or else the default one, with the weights that its backbone is pinned to."""
    trunk = trunk or frozen_trunk()
    backbone = find(trunk.backbone)
    build = functools.partial(backbone.build, Request.of(trunk))
    return Network(trunk.identity(backbone.files[0].sha256), build, backbone.has_fast_path, pooling=backbone.pooling)
