"""Builds the package, for colcon and for pip alike."""

from glob import glob

from setuptools import find_packages, setup

NAME = 'platform_motion_py'

setup(
    name=NAME,
    version='0.4.0',
    description='Predicts where a mobile robot is now from odometry that arrives late.',
    license='Apache-2.0',
    packages=find_packages(include=[NAME, f'{NAME}.*']),
    package_data={NAME: ['py.typed']},
    data_files=[
        ('share/ament_index/resource_index/packages', [f'resource/{NAME}']),
        (f'share/{NAME}', ['package.xml']),
        (f'share/{NAME}/config', glob('config/*.yaml')),
        (f'share/{NAME}/config/nav2', glob('config/nav2/*.yaml')),
        (f'share/{NAME}/launch', glob('launch/*.launch.py')),
    ],
    python_requires='>=3.10',
    install_requires=[
        'matplotlib>=3.5',
        'mcap>=1.1',
        'numpy>=1.21',
        'pyproj',
        'PyYAML',
        'rosbags>=0.11.7',
        'tqdm>=4.57',
        'zstandard',
    ],
    extras_require={'test': ['hypothesis', 'pytest']},
    entry_points={
        'console_scripts': [
            f'platform_motion = {NAME}.entry_points:offline',
            f'platform_motion_demo = {NAME}.entry_points:demo',
            f'platform_motion_lifecycle_node = {NAME}.entry_points:lifecycle_node',
            f'platform_motion_node = {NAME}.entry_points:node',
            f'simulated_base = {NAME}.entry_points:simulated_base',
        ],
    },
)
