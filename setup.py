import re
from pathlib import Path

from setuptools import setup

ROOT = Path(__file__).parent
# These live at the top level and install inside the package. Links in emotion_tf/ mirror that in a checkout.
NESTED = {"emotion_tf.tfrecords": "tfrecords", "emotion_tf.flags": "flags"}
FOLDERS = {".".join(path.parent.relative_to(ROOT).parts) for path in ROOT.glob("emotion_tf/**/__init__.py")}
BEAM, KERAS_CV = "apache-beam>=2.79,<3", "keras-cv>=0.9,<0.10"
SERVE = ["python-multipart>=0.0.37,<0.1", "starlette>=1.11,<2", "uvicorn>=0.58,<1"]

setup(
    name="emotion-tf",
    version=re.findall(r'__version__ = "(.+)"', (ROOT / "emotion_tf/__init__.py").read_text())[0],
    description="Reads emotion from pictures. The code is Apache-2.0; the shipped heads are for research use only.",
    long_description=(ROOT / "README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license_expression="Apache-2.0 AND LicenseRef-Research-Use-Only",
    license_files=["LICENSE", "emotion_tf/shipped/LICENSE"],
    python_requires=">=3.11",
    packages=sorted({"emotion_tf", *FOLDERS, *NESTED}),
    package_dir={"emotion_tf": "emotion_tf", **NESTED},
    package_data={
        "emotion_tf": ["py.typed", "*.txt", "shipped/LICENSE", "shipped/*/*"],
        "emotion_tf.detection": ["*.json"],
        "emotion_tf.drawing": ["view/*"],
        "emotion_tf.serving": ["page/*"],
        "emotion_tf.flags": ["*.flags"],
    },
    entry_points={"console_scripts": ["emotion-tf = emotion_tf.bin.main:main"]},
    install_requires=[
        "absl-py>=2.5,<3",
        "av>=18.1,<19",
        "httpx2>=2.18,<3",  # For the errors of huggingface-hub's client.
        "huggingface-hub>=2.9,<3",
        "importlib-resources>=6.5,<8",  # TensorFlow Datasets imports it without declaring it.
        "joblib>=1.6,<2",
        "keras>=3.15.1,<3.16",  # KerasHub 0.32 fails to import under 3.16.
        "keras-hub>=0.32,<0.33",
        "matplotlib>=3.11,<4",
        "numpy>=2.4,<3",
        "onnx>=1.24,<2",
        "onnxruntime>=1.32,<1.33",
        "opencv-python-headless>=5.1,<6",
        "pandas>=3.1,<4",
        "pillow>=13,<14",
        "pillow-heif>=1.9,<2",
        "portalocker>=4.5,<5",
        "python-calamine>=0.12,<0.13",
        "safetensors>=0.8,<0.9",
        "scikit-learn>=1.9,<2",
        "scipy>=1.17,<2",
        "sentencepiece>=0.2.3,<0.3",
        "tensorboard>=2.22,<2.23",
        "tensorflow>=2.22,<2.23",
        "tensorflow-datasets>=4.9.10,<4.10",
        "tensorflow-serving-api>=2.21,<2.23",  # For the warm-up requests' format.
        "tqdm>=4.70,<5",
    ],
    extras_require={
        "gpu": ["tensorflow[and-cuda]>=2.22,<2.23"],
        "cv": [KERAS_CV],
        "serve": SERVE,
        "profile": ["xprof>=2.24,<3"],
        "beam": [BEAM],
        "benchmarks": ["nncf", "openvino"],
        "dev": [
            BEAM,
            KERAS_CV,
            *SERVE,
            "hypothesis>=6.179,<7",
            "mypy>=2.5,<2.6",
            "openpyxl>=3.1,<4",
            "playwright>=1.66,<2",
            "psutil>=7,<8",
            "pytest>=9.2,<10",
            "requests>=2.34,<3",
            "ruff>=0.17.8,<0.18",
            "torch>=2.13,<2.14",
            "transformers>=5.27,<5.28",
        ],
    },
)
