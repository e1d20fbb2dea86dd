"""A small SDF model that uses every way to place a thing."""


def inertial(mass, pose='0.1 0 0.05 0 0 0'):
    return (
        f'<inertial><pose>{pose}</pose><mass>{mass}</mass>'
        '<inertia><ixx>0.02</ixx><iyy>0.03</iyy><izz>0.04</izz></inertia></inertial>'
    )


def sdf(*parts, version='1.9'):
    return '\n'.join([f'<sdf version="{version}"><model name="arm">', *parts, '</model></sdf>'])


CRANE = sdf(
    '<pose>0.5 0 1 0 0.2 0.3</pose>',
    f'<link name="post"><pose>0 0.1 0.2 0.1 0 0</pose>{inertial(3)}</link>',
    '<frame name="top" attached_to="post"><pose degrees="true">0 0 1 0 30 90</pose></frame>',
    f'<link name="boom"><pose relative_to="top">0.4 0 0 0.3 0 0</pose>'
    f'{inertial(2, "0 0.1 0 1 2 3")}</link>',
    '<joint name="slew" type="revolute"><parent>top</parent><child>boom</child>',
    '<pose>-0.4 0 0.1 0 0.5 0</pose><axis><xyz expressed_in="__model__">0 0.6 0.8</xyz>',
    '<limit><lower>-2</lower><upper>1e16</upper><effort>30</effort><velocity>-1</velocity></limit>',
    '<dynamics><damping>0.5</damping><spring_stiffness>4</spring_stiffness>',
    '<spring_reference>0.25</spring_reference></dynamics></axis></joint>',
    '<joint name="reach" type="prismatic"><parent>boom</parent><child>hook</child>',
    '<pose relative_to="boom" rotation_format="quat_xyzw">0.5 0 0 0.6 0 0 0.8</pose>',
    '<axis><xyz>1 0 0</xyz></axis></joint>',
    f'<link name="hook"><pose relative_to="reach">0 0 -0.2 0 0 1</pose>{inertial(1)}</link>',
    '<frame name="tip" attached_to="reach"><pose relative_to="hook">0 0 -0.1 0 0 0</pose></frame>',
)
